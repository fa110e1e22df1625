#include <algorithm>
#include <limits>
#include <type_traits>

#if defined(__F16C__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "core/dtype_visit.h"

namespace nk::cpu::NK_ISA {
namespace {

// A bool from outside may be any byte.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class To, class From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<From>(Limits::min());
  // Unlike the largest integer, the power of two above it is a float.
  constexpr From kBeyond = 2 * static_cast<From>((Limits::max() >> 1) + 1);
  const From above = value > kLowest ? value : kLowest;
  const auto inside = static_cast<To>(value < kBeyond ? above : From{0});
  return value >= kBeyond ? Limits::max() : inside;
}

template <class To, class From>
Stored<To> convert(From value) {
  if constexpr (NarrowFloat<From>) {
    return convert<To>(to_float(value));
  } else if constexpr (NarrowFloat<To>) {
    return to_narrow_float<To>(value);
  } else if constexpr (std::is_same_v<To, bool> && std::is_same_v<From, std::uint8_t>) {
    return std::min<std::uint8_t>(value, 1);
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class To, class From>
void cast_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                unsigned) {
  auto* to = static_cast<Stored<To>*>(result);
  const auto* from = static_cast<const From*>(a);
  std::int64_t done = 0;
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    for (; done + 16 <= count; done += 16)
      store_to(to + done, _mm512_cvtph_ps(load_as<__m256i>(from + done)));
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    for (; done + 16 <= count; done += 16)
      store_to(to + done, _mm512_cvtps_ph(load_as<__m512>(from + done), _MM_FROUND_TO_NEAREST_INT));
  }
#endif
#if defined(__F16C__)
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    for (; done + 8 <= count; done += 8) {
      store_to(to + done, _mm256_cvtph_ps(load_as<__m128i>(from + done)));
    }
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    for (; done + 8 <= count; done += 8) {
      store_to(to + done, _mm256_cvtps_ph(load_as<__m256>(from + done), _MM_FROUND_TO_NEAREST_INT));
    }
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    for (; done + 4 <= count; done += 4) {
      vst1q_f32(to + done, vcvt_f32_f16(load_as<float16x4_t>(from + done)));
    }
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    for (; done + 4 <= count; done += 4) store_to(to + done, vcvt_f16_f32(vld1q_f32(from + done)));
  }
#endif
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    // The last stretch overlaps the one before, which spares a long tail of single elements. Even
    // in place, a second cast between integers changes nothing.
    for (; count >= kNativeBytes && done < count; done += kNativeBytes) {
      done = std::min(done, count - kNativeBytes);
#pragma GCC ivdep
      for (int i = 0; i < kNativeBytes; ++i) to[done + i] = convert<To>(from[done + i]);
    }
  }
#pragma GCC ivdep
  for (std::int64_t i = done; i < count; ++i) to[i] = convert<To>(from[i]);
}

// An integer that float32 rounds is infinite in float16, so this rounds only once.
template <class From>
void cast_through_float(void* result, const void* a, const void*, const void*, std::int64_t count,
                        unsigned) {
  constexpr std::int64_t kStretch = 256;
  float floats[kStretch];
  for (std::int64_t i = 0; i < count; i += kStretch) {
    const std::int64_t size = std::min(kStretch, count - i);
    cast_block<float, From>(floats, static_cast<const From*>(a) + i, nullptr, nullptr, size, 0);
    cast_block<Float16, float>(static_cast<Float16*>(result) + i, floats, nullptr, nullptr, size,
                               0);
  }
}

// For bounds that are floats too. The compiler makes a maze of masks of `saturate`.
template <class From>
[[gnu::noinline]] void clamp_to_int32(std::int32_t* to, const From* from, std::int64_t count,
                                      From lowest, From highest) {
  using V = Native<From>;
  constexpr std::int64_t kCount = sizeof(V) / sizeof(From);
  const auto clamped = [=](auto x) {
    using X = decltype(x);
    const X low = lowest - X{};
    const X high = highest - X{};
    const X above = x > low ? x : low;
    const X inside = above < high ? above : high;
    return x == x ? inside : X{};
  };
  std::int64_t i = 0;
  for (; i + kCount <= count; i += kCount) {
    store_to(to + i, __builtin_convertvector(clamped(load_as<V>(from + i)),
                                             Native<std::int32_t, 4 * kCount>));
  }
  for (; i < count; ++i) to[i] = static_cast<std::int32_t>(clamped(from[i]));
}

template <class To, class From>
void cast_through_int32(void* result, const void* a, const void*, const void*, std::int64_t count,
                        unsigned) {
  using Limits = std::numeric_limits<To>;
  const auto* from = static_cast<const From*>(a);
  auto* to = static_cast<To*>(result);
  if constexpr (sizeof(To) == 4) {
    clamp_to_int32<From>(to, from, count, Limits::min(), Limits::max());
  } else {
    constexpr std::int64_t kStretch = 256;
    alignas(kNativeBytes) std::int32_t wide[kStretch];
    for (std::int64_t i = 0; i < count; i += kStretch) {
      const std::int64_t size = std::min(kStretch, count - i);
      clamp_to_int32<From>(wide, from + i, size, Limits::min(), Limits::max());
      cast_block<std::make_unsigned_t<To>, std::int32_t>(to + i, wide, nullptr, nullptr, size, 0);
    }
  }
}

template <class T>
void index_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                 unsigned) {
  auto index = static_cast<T>(*static_cast<const std::int64_t*>(a));
  for (std::int64_t i = 0; i < count; ++i) static_cast<T*>(result)[i] = index++;
}

template <std::size_t kItemBytes>
void copy_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                unsigned) {
  std::memmove(result, a, count * kItemBytes);
}

template <class To, class From>
void cast_complex_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                        unsigned) {
  cast_block<To, From>(result, a, nullptr, nullptr, 2 * count, 0);
}

template <class To, class From>
BlockFunction cast_function() {
  if constexpr (NarrowFloat<To> && std::is_same_v<From, To>) {
    return cast_block<std::uint16_t, std::uint16_t>;
  } else if constexpr (std::is_same_v<To, Float16> && std::is_integral_v<From>) {
    return cast_through_float<From>;
  } else if constexpr (std::is_floating_point_v<From> && is_integer(kDTypeOf<To>) &&
                       (sizeof(To) < 4 ||
                        (sizeof(From) == 8 && std::is_same_v<To, std::int32_t>))) {
    return cast_through_int32<To, From>;
  } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To> && std::is_signed_v<To>) {
    // Wrapping gives the same bits whatever the result's sign.
    return cast_block<std::make_unsigned_t<To>, From>;
  } else {
    return cast_block<To, From>;
  }
}

}  // namespace

BlockFunction find_cast(DType from, DType to) {
  if (from == to && is_complex(to)) return itemsize(to) == 8 ? copy_block<8> : copy_block<16>;
  if (is_complex(to))
    return itemsize(to) == 8 ? cast_complex_block<float, double>
                             : cast_complex_block<double, float>;
  if (from == DType::bool_ && itemsize(to) == 1) to = from;
  return visit_real_dtype(from, [to]<class From>(std::type_identity<From>) {
    return visit_real_dtype(
        to, []<class To>(std::type_identity<To>) { return cast_function<To, Stored<From>>(); });
  });
}

BlockFunction find_index(DType dtype) {
  return visit_as<std::uint32_t, std::uint64_t>(
      "an element's position on the cpu", dtype,
      []<class T>(std::type_identity<T>) -> BlockFunction { return index_block<T>; });
}

}  // namespace nk::cpu::NK_ISA
