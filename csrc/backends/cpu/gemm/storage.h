#pragma once

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/simd/vector.h"

// Moves values and whole vectors between a storage type and the type of its sums.
namespace nk::cpu::NK_ISA {

template <class S>
SumOf<S> widened(S value) {
  return value;
}
template <class S>
S narrowed(SumOf<S> value) {
  return value;
}
template <class S>
Vec<S> load_widened(const S* source) {
  return Vec<S>::load_unaligned(source);
}
template <class S>
void store_narrowed(S* destination, Vec<S> values) {
  values.store_unaligned(destination);
}

template <>
inline float widened(Float16 value) {
  return to_float(value);
}
template <>
inline Float16 narrowed(float value) {
  return to_float16(value);
}

inline Vec<float> load_widened(const Float16* source) {
#if defined(__AVX512F__)
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source)));
#elif defined(__F16C__)
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source)));
#else
  float values[kLanes<float>];
  for (float& value : values) value = widened(*source++);
  return Vec<float>::load_unaligned(values);
#endif
}

inline void store_narrowed(Float16* destination, Vec<float> values) {
#if defined(__AVX512F__)
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(destination), _mm512_cvtps_ph(values, 0));
#elif defined(__F16C__)
  _mm_storeu_si128(reinterpret_cast<__m128i*>(destination), _mm256_cvtps_ph(values, 0));
#else
  float wide[kLanes<float>];
  values.store_unaligned(wide);
  for (const float value : wide) *destination++ = narrowed<Float16>(value);
#endif
}

}  // namespace nk::cpu::NK_ISA
