// Conversions between dtypes, by the rules of Instruction::Kind::cast.
#include "library/prelude.cuh"

__forceinline__ float32 widen_half(float16 x) {
  float32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

__forceinline__ float16 round_to_half(float32 x) {
  float16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
  return half;
}

__forceinline__ float16 round_to_half(float64 x) {
  float16 half;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x));
  return half;
}

template <class To, class From>
__forceinline__ To cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, float16>) {
    return cast<To>(widen_half(x));
  } else if constexpr (kSame<To, float16>) {
    // An integer that float32 would round is far past float16's range, so all round once.
    return round_to_half(Choose<kSame<From, float64>, float64, float32>(x));
  } else if constexpr (kIsFloat<From> && !kIsFloat<To> && !kSame<To, bool>) {
    if (x != x) return 0;
    if (x <= From(lowest<To>())) return lowest<To>();
    return x >= From(highest<To>()) ? highest<To>() : To(x);
  } else {
    return To(x);
  }
}
