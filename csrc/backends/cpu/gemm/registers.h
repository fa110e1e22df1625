#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/cpu/simd/prefetch.h"
#include "backends/cpu/simd/vector.h"

// An array of vectors lives in registers only if every loop over it is unrolled.
#define NK_UNROLL _Pragma("GCC unroll 16")
#define NK_NO_UNROLL _Pragma("GCC unroll 1")

namespace nk::cpu::NK_ISA {

// How far ahead a packed panel is fetched from the second-level cache. The processor keeps up by
// itself until each vector is a whole line.
inline constexpr std::int64_t kPrefetchLines = 24;

template <class T>
inline constexpr bool kHasVectorMultiply =
    std::is_floating_point_v<T> || (sizeof(T) == 4 && kHasFma) || sizeof(Vec<T>) == 64;

// The tile's sums take three quarters of the registers. Where a multiplication is emulated, it
// needs most of them itself.
template <class T>
inline constexpr int kTileVectors = kHasVectorMultiply<T> ? kVectorRegisters / 8 : 1;

template <class T>
[[gnu::always_inline]] inline Vec<T> multiply_add(Vec<T> a, Vec<T> b, Vec<T> sum) {
  if constexpr (std::is_floating_point_v<T>) {
#if defined(__FMA__)
    // Free to choose among the instruction's three forms, GCC moves the sums from register to
    // register in an unrolled loop, and ends by spilling them.
    auto result = sum.data;
    if constexpr (sizeof(T) == 4) {
      asm("vfmadd231ps %2, %1, %0" : "+v"(result) : "v"(a.data), "v"(b.data));
    } else {
      asm("vfmadd231pd %2, %1, %0" : "+v"(result) : "v"(a.data), "v"(b.data));
    }
    return result;
#else
    return xsimd::fma(a, b, sum);
#endif
  } else {
    return a * b + sum;
  }
}

}  // namespace nk::cpu::NK_ISA
