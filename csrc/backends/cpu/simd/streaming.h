#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "backends/cpu/simd/native.h"

namespace nk::cpu::NK_ISA {

// Copies an aligned vector past the caches.
inline void stream_vector(void* to, const void* from) {
#if defined(__AVX512F__)
  _mm512_stream_si512(static_cast<__m512i*>(to), load_as<__m512i>(from));
#elif defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(to), load_as<__m256i>(from));
#elif defined(__x86_64__)
  _mm_stream_si128(static_cast<__m128i*>(to), load_as<__m128i>(from));
#else
  // These cores notice whole lines being written, and skip the caches unasked.
  std::memcpy(to, from, kNativeBytes);
#endif
}

}  // namespace nk::cpu::NK_ISA
