// The hyperbolic functions and the inverses. The circular ones are these, a quarter turn away.

#include <numbers>

#include "ops/complex/formulas.h"

namespace nk::complex_math {
namespace {

// sinh(x) = odd * scale and cosh(x) = even * scale. Either may overflow where its product with a
// sine or a cosine does not.
struct Hyperbolic {
  Real odd;
  Real even;
  Real scale;
};

Hyperbolic hyperbolic_of(Real x) {
  const Term is_large = abs(x) > x.by_precision(88, 709);
  const Real reduced = choose(is_large, x * 0.5, x);
  const Real even = cosh(reduced);
  return {sinh(reduced), even, choose(is_large, even + even, 1)};
}

// asin(x + iy) = atan2(x, adjacent) + i height, for y >= 0.
struct InverseSine {
  Real adjacent;
  Real height;
};

// With m as the mean distance from z to 1 and -1, adjacent is sqrt(m^2 - x^2) and height is
// acosh(m). As in Hull, Fairgrieve and Tang's method, m - 1 and m - x are found without
// subtracting.
InverseSine inverse_sine(Complex z) {
  const Real x = abs(z.re);
  const Real y = abs(z.im);
  const Real sum = x + 1;
  const Real gap = abs(x - 1);
  const Real far = hypot(sum, y);
  const Real near = hypot(gap, y);
  const Real mean = (far + near) * 0.5;
  const Real p = far + sum;
  const Real q = near + gap;
  // The roots of m less the smaller and the larger of x and 1. The second is as small as y, so y
  // must not be squared.
  const Real wide = sqrt((square(y) / p + q) * 2) * 0.5;
  const Real narrow = choose(q <= 0, 0, y / sqrt(q)) * sqrt((mean + larger(x, 1)) / p);
  const Term is_inside = x < 1;
  const Real root = choose(is_inside, narrow, wide);
  const Real adjacent = choose(is_inside, wide, narrow) * sqrt(mean + x);

  // Far out, m is |z| and acosh(m) is log(2 |z|).
  const double limit = x.by_precision(0x1p30, 0x1p60);
  const Term is_far = (x > limit) | (y > limit);
  const Real growth = choose(is_far, hypot(x * 0.25, y * 0.25), root * (root + sqrt(mean + 1)));
  return {choose(x <= 0, 1, choose(is_far, y, adjacent)),
          log1p(growth) + choose(is_far, x.like(3 * std::numbers::ln2), 0)};
}

}  // namespace

// In these three, a factor that is zero or infinite decides a part even beside NaN.

Complex sinh(Complex z) {
  const auto [x, y] = z;
  const auto [odd, even, scale] = hyperbolic_of(x);
  const Real cosine = choose((isinf(x) | (x == 0)) & !isfinite(y), copysign(1, x), cos(y));
  return {odd * cosine * scale, choose(y == 0, y, even * sin(y) * scale)};
}

Complex cosh(Complex z) {
  const auto [x, y] = z;
  const auto [odd, even, scale] = hyperbolic_of(x);
  const Term has_no_angle = !isfinite(y);
  const Real cosine = choose(isinf(x) & has_no_angle, 1, cos(y));
  const Real sine = choose((x == 0) & has_no_angle, 1, sin(y));
  return {even * cosine * scale, choose(y == 0, y * copysign(1, x), odd * sine * scale)};
}

Complex tanh(Complex z) {
  const Real x = z.re;
  const Real y = choose(isinf(x) & !isfinite(z.im), 0, z.im);
  const Real odd = sinh(x);
  const Real cosine = cos(y);
  const Real divisor = square(odd) + square(cosine);
  const Term is_saturated = (abs(x) > 20) & isfinite(y);
  return {choose(is_saturated, copysign(1, x), choose(x == 0, x, odd * cosh(x) / divisor)),
          choose(y == 0, y, sin(y) * cosine / divisor)};
}

Complex asin(Complex z) {
  const auto [adjacent, height] = inverse_sine(z);
  return {atan2(z.re, adjacent), copysign(height, z.im)};
}

Complex acos(Complex z) {
  const auto [adjacent, height] = inverse_sine(z);
  return {atan2(adjacent, z.re), -copysign(height, z.im)};
}

Complex acosh(Complex z) {
  const auto [adjacent, height] = inverse_sine(z);
  return {height, copysign(atan2(adjacent, z.re), z.im)};
}

Complex atanh(Complex z) {
  const Real x = abs(z.re);
  const Real y = z.im;
  const Real gap = 1 - x;
  const Real distance = hypot(gap, y);
  // So near to the pole at 1, the quotient would overflow.
  const Real stretch = choose(distance < 0x1p-60, (std::numbers::ln2 - log(distance)) * 0.5,
                              log1p(x / distance / distance * 4) * 0.25);
  const Real angle =
      choose(isinf(y), copysign(std::numbers::pi, y), atan2(y, (gap * (1 + x) - square(y)) * 0.5));
  return {copysign(choose(isinf(distance) | (x == 0), 0, stretch), z.re), angle * 0.5};
}

}  // namespace nk::complex_math
