#include <limits>

#include "ops/complex/formulas.h"

namespace nk::complex_math {
namespace {

Real taxicab_length(Complex z) { return abs(z.re) + abs(z.im); }

// A power of two that takes numbers of about this size away from both ends of the range.
Real safe_scale(Real size) { return choose(size > 0x1p30, size.like(0x1p-4), 0x1p60); }

// z divided by its larger part, and then scaled. Smith's division multiplies by the conjugate of
// this, and so squares nothing.
Complex direction(Complex z, Real scale) {
  const Term is_flat = abs(z.im) <= abs(z.re);
  const Real slope = choose(is_flat, z.im, z.re) / choose(is_flat, z.re, z.im) * scale;
  return {choose(is_flat, scale, slope), choose(is_flat, slope, scale)};
}

}  // namespace

Complex multiply(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Complex divide(Complex a, Complex b) {
  const Real size = taxicab_length(b);
  const auto [x, y] = direction(b, safe_scale(taxicab_length(a) + size));
  const Term by_zero = size <= 0;
  const Real inverse = 1 / choose(by_zero, size, b.re * x + b.im * y);
  return {choose(by_zero, a.re, a.re * x + a.im * y) * inverse,
          choose(by_zero, a.im, a.im * x - a.re * y) * inverse};
}

Complex divide(Complex a, Real b) {
  const Term by_zero = b == 0;
  const Real slope = copysign(0, b);
  // Without the sign of a zero.
  const Real divisor = b + 0;
  return {choose(by_zero, a.re, a.re + a.im * slope) / divisor,
          choose(by_zero, a.im, a.im - a.re * slope) / divisor};
}

Complex reciprocal(Complex z) {
  const auto [x, y] = direction(z, safe_scale(taxicab_length(z)));
  const Real divisor = z.re * x + z.im * y;
  return {x / divisor, -y / divisor};
}

Complex sign(Complex z) {
  const Real size = taxicab_length(z);
  const Real scale = safe_scale(size);
  const Complex scaled{z.re * scale, z.im * scale};
  const Real length = hypot(scaled.re, scaled.im);
  const Term is_zero = length <= 0;
  const Term is_undefined = isinf(z.re) & isinf(z.im);
  const auto part = [&](Real x, Real other) {
    const Real if_infinite =
        choose(is_undefined, std::numeric_limits<double>::quiet_NaN(), copysign(1, x));
    return choose(isinf(x), if_infinite, choose(is_zero | isinf(other), 0, x / length));
  };
  return {part(scaled.re, scaled.im), part(scaled.im, scaled.re)};
}

Complex sqrt(Complex z) {
  const Real x = abs(z.re);
  const Real y = abs(z.im);
  const Term is_large = x + y > 1;
  const Real scale = choose(is_large, x.like(0x1p-3), 0x1p59);
  const Real scaled = x * scale;
  // sqrt((|x| + |z|) / 2), the larger part.
  const Real root = sqrt(scaled + hypot(scaled, y * scale)) * choose(is_large, x.like(2), 0x1p-30);
  const Term parts_are_equal = isinf(y) | (root == 0);
  const Real major = choose(parts_are_equal, y, root);
  const Real minor = choose(parts_are_equal, y, y / (root + root));
  const Term is_left = z.re < 0;
  return {choose(is_left, minor, major), copysign(choose(is_left, major, minor), z.im)};
}

}  // namespace nk::complex_math
