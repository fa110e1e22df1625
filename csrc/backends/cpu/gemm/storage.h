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

inline Vec<float> load_widened(const BFloat16* source) {
#if defined(__AVX512F__)
  return _mm512_castsi512_ps(
      _mm512_slli_epi32(_mm512_cvtepu16_epi32(load_as<__m256i>(source)), 16));
#elif defined(__AVX2__)
  return _mm256_castsi256_ps(
      _mm256_slli_epi32(_mm256_cvtepu16_epi32(load_as<__m128i>(source)), 16));
#else
  const auto halves = load_as<Native<std::uint16_t, kNativeBytes / 2>>(source);
  const auto words = __builtin_convertvector(halves, Native<std::uint32_t>) << 16;
  return std::bit_cast<Vec<float>::register_type>(words);
#endif
}

// As `to_bfloat16`, in each lane.
inline void store_narrowed(BFloat16* destination, Vec<float> values) {
  const auto bits = load_as<Native<std::uint32_t>>(&values);
  const auto rounded =
      (bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U);
  store_to(destination,
           __builtin_convertvector(rounded >> 16, Native<std::uint16_t, kNativeBytes / 2>));
}

}  // namespace nk::cpu::NK_ISA
