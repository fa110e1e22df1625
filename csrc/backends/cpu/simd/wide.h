#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "backends/cpu/simd/native.h"

namespace nk::cpu::NK_ISA {

using Wide = Native<std::uint64_t>;

inline constexpr std::uint64_t kLowHalf = 0xFFFFFFFF;

// The whole product of each lane's low halves.
inline Wide multiply_halves(Wide a, Wide b) {
#if defined(__AVX512F__)
  const auto product = _mm512_mul_epu32(load_as<__m512i>(&a), load_as<__m512i>(&b));
#elif defined(__AVX2__)
  const auto product = _mm256_mul_epu32(load_as<__m256i>(&a), load_as<__m256i>(&b));
#elif defined(__x86_64__)
  const auto product = _mm_mul_epu32(load_as<__m128i>(&a), load_as<__m128i>(&b));
#else
  const auto product =
      vmull_u32(vmovn_u64(load_as<uint64x2_t>(&a)), vmovn_u64(load_as<uint64x2_t>(&b)));
#endif
  return load_as<Wide>(&product);
}

using Shorts = Native<std::uint16_t>;

// The upper half of each lane's product.
inline Shorts multiply_high_shorts(Shorts a, Shorts b) {
#if defined(__AVX512F__)
  const auto high = _mm512_mulhi_epu16(load_as<__m512i>(&a), load_as<__m512i>(&b));
#elif defined(__AVX2__)
  const auto high = _mm256_mulhi_epu16(load_as<__m256i>(&a), load_as<__m256i>(&b));
#elif defined(__x86_64__)
  const auto high = _mm_mulhi_epu16(load_as<__m128i>(&a), load_as<__m128i>(&b));
#else
  const auto x = load_as<uint16x8_t>(&a);
  const auto y = load_as<uint16x8_t>(&b);
  const auto high = vuzp2q_u16(vreinterpretq_u16_u32(vmull_u16(vget_low_u16(x), vget_low_u16(y))),
                               vreinterpretq_u16_u32(vmull_high_u16(x, y)));
#endif
  return load_as<Shorts>(&high);
}

}  // namespace nk::cpu::NK_ISA
