#pragma once

#include "backends/cpu/simd/vector.h"

// A function on vectors for each row of core/scalar_ops.def.
namespace nk::cpu::NK_ISA::math {

template <class T>
Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> small = xsimd::exp(-xsimd::abs(x));
  return xsimd::select(x < T(0), small, Vec<T>(1)) / (T(1) + small);
}

// Lets NaN through.
template <class T>
Vec<T> relu(Vec<T> x) {
  return xsimd::select(x <= T(0), Vec<T>(0), x);
}

}  // namespace nk::cpu::NK_ISA::math
