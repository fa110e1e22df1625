#pragma once

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/vector.h"

// Moves values and whole vectors between a storage type and the type of its sums.
namespace nk::cpu::NK_ISA {

template <class S>
SumOf<S> widened(S value) {
  if constexpr (NarrowFloat<S>) {
    return to_float(value);
  } else {
    return value;
  }
}
template <class S>
S narrowed(SumOf<S> value) {
  if constexpr (NarrowFloat<S>) {
    return to_narrow_float<S>(value);
  } else {
    return value;
  }
}
template <class S>
Vec<S> load_widened(const S* source) {
  return Vec<S>::load_unaligned(source);
}
template <class S>
void store_narrowed(S* destination, Vec<S> values) {
  values.store_unaligned(destination);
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

template <NarrowFloat S>
void store_narrowed(S* destination, Vec<float> values) {
  float wide[kLanes<float>];
  values.store_unaligned(wide);
  // Left as a loop, which the compiler vectorises for bfloat16.
#pragma GCC unroll 1
  for (std::int64_t i = 0; i < kLanes<float>; ++i) destination[i] = narrowed<S>(wide[i]);
}

#if defined(__AVX512F__)
inline void store_narrowed(Float16* destination, Vec<float> values) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(destination), _mm512_cvtps_ph(values, 0));
}
#elif defined(__F16C__)
inline void store_narrowed(Float16* destination, Vec<float> values) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(destination), _mm256_cvtps_ph(values, 0));
}
#endif

inline Vec<float> load_widened(const BFloat16* source) {
#if defined(__AVX512F__)
  return _mm512_castsi512_ps(
      _mm512_slli_epi32(_mm512_cvtepu16_epi32(load_as<__m256i>(source)), 16));
#elif defined(__AVX2__)
  return _mm256_castsi256_ps(
      _mm256_slli_epi32(_mm256_cvtepu16_epi32(load_as<__m128i>(source)), 16));
#else
  const auto halves = load_as<Native<std::uint16_t, kNativeBytes / 2> >(source);
  const auto words = __builtin_convertvector(halves, Native<std::uint32_t>) << 16;
  return std::bit_cast<Vec<float>::register_type>(words);
#endif
}

}  // namespace nk::cpu::NK_ISA
