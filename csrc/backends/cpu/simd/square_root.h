#pragma once

#include "backends/cpu/simd/primitives.h"

namespace nk::cpu::NK_ISA::math {

template <class T>
Vec<T> sqrt(Vec<T> x) {
  return xsimd::sqrt(x);
}

#ifdef __AVX512F__
// Intel's divider is so slow on eight doubles that multiplications take half its time. The exact
// root is root + (x - root^2) / (root + sqrt(x)). That divisor is bracketed, and where both ends
// round to the same result, so does all between them. The instruction settles the other cases.
inline Vec<double> sqrt(Vec<double> x) {
  using V = Vec<double>;
  // Below this, x - root^2 may underflow.
  const Mask<double> is_ordinary = x >= 0x1p-900;
  // 1 / sqrt(x) within 2^-14. A zero gets 0, and so comes through unchanged.
  const V estimate = _mm512_maskz_rsqrt14_pd(is_ordinary, x);
  const V rough = x * estimate;
  // 1 / sqrt(1 - gap) = 1 + gap / 2 + 3 gap^2 / 8, within 2^-40.
  const V gap = minus_product(rough, estimate, V(1));
  const V growth = gap * xsimd::fma(gap, V(0.375), V(0.5));
  const V root = xsimd::fma(rough, growth, rough);
  const V inverse = xsimd::fma(estimate, growth, estimate);
  const V rest = minus_product(root, root, x);
  constexpr double kMargin = 0x1p-38;
  const V one_end = xsimd::fma(rest, inverse * ((1 - kMargin) / 2), root);
  const V other_end = xsimd::fma(rest, inverse * ((1 + kMargin) / 2), root);
  if (xsimd::all((is_ordinary & (one_end == other_end)) | (x == 0.0))) [[likely]] {
    return one_end;
  }
  return xsimd::sqrt(x);
}
#endif

}  // namespace nk::cpu::NK_ISA::math
