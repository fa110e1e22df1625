// Conversions between dtypes, by the rules of Instruction::Kind::cast.
#include "library/prelude.cuh"

__forceinline__ float32 widen_half(float16 x) {
  float32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

__forceinline__ float32 widen_half(bfloat16 x) { return __uint_as_float(uint32(x.bits) << 16); }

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

// In integers, since cards before compute capability 8.0 have no instruction for it.
template <class From>
__forceinline__ bfloat16 round_to_bfloat16(From x) {
  const float32 single = float32(x);
  uint32 bits = __float_as_uint(single);
  if constexpr (!kSame<From, float32> && sizeof(From) > 2) {
    // Rounding to float32 misleads only where it makes a tie, which the exact value then breaks.
    if ((bits & 0xffff) == 0x8000 && x != From(single))
      bits = (x > From(single)) == (single > 0) ? bits + 1 : bits - 1;
  }
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return {uint16((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

template <class To, class From>
__forceinline__ To cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsNarrowFloat<From>) {
    return cast<To>(widen_half(x));
  } else if constexpr (kSame<To, bfloat16>) {
    return round_to_bfloat16(x);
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
