#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/cpu/simd/vector.h"

namespace nk::cpu::NK_ISA {

// A vector's worth of int8 values, as floats.
template <class T>
[[gnu::always_inline]] inline Vec<T> load_levels(const std::int8_t* source) {
  if constexpr (std::is_same_v<T, float>) {
#if defined(__AVX512F__)
    return _mm512_cvtepi32_ps(
        _mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
#elif defined(__AVX2__)
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(source)));
#endif
  }
  T values[kLanes<T>];
  for (T& value : values) value = static_cast<T>(*source++);
  return Vec<T>::load_unaligned(values);
}

}  // namespace nk::cpu::NK_ISA
