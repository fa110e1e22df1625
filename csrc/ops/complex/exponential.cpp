#include <limits>

#include "ops/complex/formulas.h"

namespace nk::complex_math {
namespace {

// |z|^2 = longer^2 * (1 + excess), which neither overflows nor underflows.
struct Modulus {
  Real longer;
  Real excess;
};

Modulus modulus_of(Complex z) {
  const Real x = abs(z.re);
  const Real y = abs(z.im);
  const Real longer = larger(x, y);
  const Real ratio = smaller(x, y) / longer;
  return {choose(isinf(x) | isinf(y), std::numeric_limits<double>::infinity(), longer),
          choose(ratio <= 1, square(ratio), 0)};
}

// `turn` times exp(tail), for a small tail. Any other is the rounding error of a useless number.
Complex adjusted(Complex turn, Complex tail) {
  const auto if_small = [](Real x) { return choose(abs(x) < 0.5, x, 0); };
  const Real growth = 1 + if_small(tail.re);
  const Real sine = if_small(tail.im);
  return multiply(turn, {sqrt(1 - square(sine)) * growth, sine * growth});
}

}  // namespace

Complex exp(Complex z, std::optional<Complex> tail) {
  const auto [x, y] = z;
  Complex turn{cos(y), sin(y)};
  if (tail) turn = adjusted(turn, *tail);
  // An infinite x decides the magnitude, whatever the angle.
  const Term has_no_angle = isinf(x) & isnan(turn.re);
  turn = {choose(has_no_angle, 1, turn.re), choose(has_no_angle & (x < 0), 0, turn.im)};
  // exp(x) may overflow where the result's parts do not, and then comes in two factors.
  const Term is_large = x > x.by_precision(88, 709);
  const Real first = exp(choose(is_large, x * 0.5, x));
  const Real second = choose(is_large, first, 1);
  return {first * turn.re * second, choose(y == 0, y, first * turn.im * second)};
}

Complex expm1(Complex z) {
  const auto [x, y] = z;
  const Complex whole = exp(z);
  const Real versine = 2 * square(sin(y * 0.5));
  return {choose(abs(x) < 1, expm1(x) * (1 - versine) - versine, whole.re - 1), whole.im};
}

Complex log(Complex z, ScalarOp logarithm, double factor) {
  const auto [longer, excess] = modulus_of(z);
  const Real angle = atan2(z.im, z.re);
  return {Real{apply(logarithm, longer.term)} + log1p(excess) * (0.5 * factor),
          factor == 1 ? angle : angle * factor};
}

Complex log1p(Complex z) {
  const auto [x, y] = z;
  const Real shifted = 1 + x;
  const auto [longer, excess] = modulus_of({shifted, y});
  // Here the digits that 1 + x has lost would show.
  const Term is_small = abs(x) + abs(y) < 0.5;
  const Real rest = choose(is_small, x * (2 + x) + square(y), excess);
  return {log(choose(is_small, 1, longer)) + log1p(rest) * 0.5, atan2(y, shifted)};
}

}  // namespace nk::complex_math
