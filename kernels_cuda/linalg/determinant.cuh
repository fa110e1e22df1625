#include "linalg/numbers.cuh"

// A product of pivots, as mantissa * 2^exponent, so that it cannot overflow on the way.
struct Determinant {
  Number mantissa;
  int exponent;

  __forceinline__ void multiply(Number x) {
    const int before = exponent_of(x);
    const Number product = mantissa * scaled(x, -before);
    const int after = exponent_of(product);
    mantissa = scaled(product, -after);
    exponent += before + after;
  }

  // With a `logarithm`, the result is the sign.
  __forceinline__ void store(bool is_singular, Number* result, Real* logarithm) const {
    const Real length = length_of(mantissa);
    const Number sign = kIsComplex ? mantissa / length : number(real_of(mantissa) < 0 ? -1 : 1);
    *result = is_singular ? number(0) : logarithm != nullptr ? sign : scaled(mantissa, exponent);
    if (logarithm == nullptr) return;
    *logarithm = is_singular ? lowest<Real>() : log(length) + exponent * Real(0.6931471805599453);
  }
};
