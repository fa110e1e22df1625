#pragma once

#include <cmath>
#include <numbers>

#include "backends/cpu/simd/vector.h"

// Real and complex numbers under one set of names, with one matrix's number in each lane.
namespace nk::cpu::NK_ISA::linalg {

using Reals = Vec<double>;
using Mask = Reals::batch_bool_type;

struct Complexes {
  Complexes() = default;
  explicit Complexes(Reals real, Reals imag = Reals(0.0)) : real(real), imag(imag) {}

  Reals real;
  Reals imag;
};

inline Complexes operator-(const Complexes& a, const Complexes& b) {
  return Complexes(a.real - b.real, a.imag - b.imag);
}
inline Complexes operator*(const Complexes& a, const Complexes& b) {
  return Complexes(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real);
}
inline Complexes operator/(const Complexes& a, Reals b) {
  return Complexes(a.real / b, a.imag / b);
}

inline Reals choose(Mask mask, Reals a, Reals b) { return xsimd::select(mask, a, b); }
inline Complexes choose(Mask mask, const Complexes& a, const Complexes& b) {
  return Complexes(choose(mask, a.real, b.real), choose(mask, a.imag, b.imag));
}

// By Smith's method, which squares nothing.
inline Complexes operator/(const Complexes& a, const Complexes& b) {
  const Mask is_steep = xsimd::abs(b.imag) > xsimd::abs(b.real);
  const Complexes top = choose(is_steep, Complexes(a.imag, -a.real), a);
  const Complexes bottom = choose(is_steep, Complexes(b.imag, -b.real), b);
  const Reals slope = bottom.imag / bottom.real;
  return Complexes(top.real + top.imag * slope, top.imag - top.real * slope) /
         (bottom.real + bottom.imag * slope);
}

inline Reals real_of(Reals x) { return x; }
inline Reals real_of(const Complexes& x) { return x.real; }
inline Reals conjugate_of(Reals x) { return x; }
inline Complexes conjugate_of(const Complexes& x) { return Complexes(x.real, -x.imag); }
// What LAPACK compares to choose a pivot.
inline Reals size_of(Reals x) { return xsimd::abs(x); }
inline Reals size_of(const Complexes& x) { return xsimd::abs(x.real) + xsimd::abs(x.imag); }

// (real + i imag) * 2^exponent, for a product that must not overflow on the way.
struct Scaled {
  double real;
  double imag;
  int exponent = 0;

  void normalize() {
    const double size = std::abs(real) + std::abs(imag);
    if ((size > 0x1p-200 && size < 0x1p200) || !std::isfinite(size)) return;
    int shift = 0;
    std::frexp(size, &shift);
    *this = {std::ldexp(real, -shift), std::ldexp(imag, -shift), exponent + shift};
  }

  template <bool kIsComplex>
  void multiply(Scaled by) {
    by.normalize();
    exponent += by.exponent;
    if constexpr (kIsComplex) {
      *this = {real * by.real - imag * by.imag, real * by.imag + imag * by.real, exponent};
    } else {
      real *= by.real;
    }
    normalize();
  }

  double part(double mantissa) const {
    return exponent == 0 ? mantissa : std::ldexp(mantissa, exponent);
  }
};

}  // namespace nk::cpu::NK_ISA::linalg
