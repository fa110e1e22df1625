#include "ops/math/special.h"

#include <iterator>
#include <limits>
#include <numbers>

#include "ops/math/formula.h"
#include "ops/math/special_coefficients.h"

// A program has no branches, so each function has few regions, and computes all of them. None may
// count on a fused multiply-add. special_coefficients.h says what each polynomial stands for.
namespace nk::special {
namespace {

using enum ScalarOp;

Term polynomial(Term x, const coefficients::Fit& fit) {
  const auto terms = x.dtype() == DType::float32 ? fit.float32 : fit.float64;
  auto term = std::rbegin(terms);
  Term sum = constant(x, *term);
  while (++term != std::rend(terms)) sum = sum * x + constant(x, *term);
  return sum;
}

// erfc(|x| / width), where `rate` is 1 / width^2 and a power of two.
Term gaussian_tail(Term x, double width, double rate) {
  const Literals c{x};
  // From here on the result is 0.
  const Term a = apply(minimum, apply(abs, x), c(11 * width, 28 * width));
  // The exponential magnifies the rounding of a^2, so that is recovered. Rounding `high` to 8 or 20
  // places after the point makes its square exact.
  const Term rounder = c(0x3p14, 0x3p31);
  const Term high = (a + rounder) - rounder;
  const Term a2 = a * a;
  const Term lost = ((high * high - a2) + (a - high) * (a + high)) * c(rate);
  const Term gaussian = apply(exp, a2 * c(-rate));

  const Term twice = a * c(2 / width);
  const Term r = c(1) / (twice + c(1));
  const Term t = (a - c(4 * width)) / (a + c(4 * width));
  const Term excess = polynomial(t, coefficients::kErfc) * twice * r;
  return ((excess - (excess + c(1)) * lost) * gaussian + gaussian) * r;
}

// |x1 - x2|, which is 0 for equal infinities.
Term distance(Term x1, Term x2) {
  return select(apply(equal, x1, x2), constant(x1, 0), apply(abs, x1 - x2));
}

}  // namespace

Term erfc(Term x) {
  const Literals c{x};
  const Term tail = gaussian_tail(x, 1, 1);
  return select(x < c(0), c(2) - tail, tail);
}

Term ndtr(Term x) {
  const Literals c{x};
  const Term tail = gaussian_tail(x, std::numbers::sqrt2, 0.5) * c(0.5);
  return select(x < c(0), tail, c(1) - tail);
}

Term erfinv(Term x) {
  const Literals c{x};
  const Term a = apply(abs, x);
  // Infinite at 1, and NaN beyond.
  const Term w = apply(negative, apply(log, (c(1) - a) * (c(1) + a)));
  const Term sum = w + c(8);
  const Term ratio = polynomial((w - c(8)) / sum, coefficients::kErfinv) * sum;
  return select(a < c(1), ratio, w) * x;
}

Term gammaln(Term x) {
  const Literals c{x};
  const Term a = apply(abs, x);
  const Term log_a = apply(log, a);

  // Of y, which is a + 1 if a is below 1, and else a. Its zeros at 1 and 2 are exact factors.
  const Term is_small = a < c(1);
  const Term from_one = select(is_small, a, a - c(1));
  const Term from_two = from_one - c(1);
  const Term sum = from_one + c(4);
  const Term t = (from_one - c(2)) / sum;
  const Term near = polynomial(t, coefficients::kLogGamma) / sum * from_one * from_two;
  const Term inverse = c(1) / a;
  // (log(2 pi) - 1) / 2
  const Term rest =
      polynomial(inverse * inverse, coefficients::kStirling) * inverse + c(0.4189385332046727);
  const Term far = (a - c(0.5)) * (log_a - c(1)) + rest;
  const Term of_y = select(a < c(8), near, far);
  const Term of_a = select(is_small, apply(negative, log_a), c(0)) + of_y;

  // |gamma(-a)| = pi / (a |sin(pi a)| gamma(a)), in which a gamma(a) is gamma(y) if a is small.
  const Term r = apply(abs, a - apply(round, a));
  const Term z = r * r;
  const Term sine = polynomial(z, coefficients::kSinc) * z * r + r;
  const Term log_sine = apply(log, sine * apply(maximum, a, c(1)));
  // A pole stays one even where gamma(a) overflows.
  const Term largest = c(std::numeric_limits<float>::max(), std::numeric_limits<double>::max());
  const Term of_minus_a = apply(negative, apply(minimum, of_y, largest) + log_sine);
  // SciPy gives -inf for -inf.
  return select(a <= largest, select(x < c(0), of_minus_a, of_a), x);
}

Term logit(Term p) {
  const Literals c{p};
  // The odds of the likelier side are 1 + |2p - 1| / q, all of whose parts are exact near 1/2.
  const Term q = apply(minimum, p, c(1) - p);
  const Term lean = (p + p) - c(1);
  // A tiny q is scaled, or the odds might overflow. Its sign goes, since -0.0 is no error.
  const Term size = apply(abs, q);
  const Term is_tiny = size < c(0x1p-120, 0x1p-1000);
  const Term log_odds = apply(log1p, apply(abs, lean) / select(is_tiny, size * c(0x1p60), size)) +
                        select(is_tiny, c(60 * std::numbers::ln2), c(0));
  return select(q < c(0), c(std::numeric_limits<double>::quiet_NaN()),
                apply(copysign, log_odds, lean));
}

Term i0(Term x) {
  const Literals c{x};
  const Term a = apply(abs, x);
  const Term z = a * a;
  const Term near = polynomial(z, coefficients::kBesselNear) * z + c(1);
  const Term scale = polynomial(c(1) / a, coefficients::kBesselFar) / apply(sqrt, a);
  // The difference is exact, and lets the exponential overflow only after the result does.
  return select(a < c(8), near, scale * apply(exp, a - c(8)));
}

// The angle is rounded first, as NumPy's is.
Term sinc(Term x) {
  const Literals c{x};
  const Term angle = x * c(std::numbers::pi);
  return select(apply(abs, angle) < c(0x1p-30), c(1), apply(sin, angle) / angle);
}

Term heaviside(Term x, Term at_zero) {
  const Literals c{x};
  return select(x < c(0), c(0), select(x > c(0), c(1), select(x >= c(0), at_zero, x)));
}

Term logaddexp(Term x1, Term x2) {
  const Term share = apply(exp, apply(negative, distance(x1, x2)));
  return apply(log1p, share) + apply(maximum, x1, x2);
}

Term logaddexp2(Term x1, Term x2) {
  const Literals c{x1};
  const Term ln2 = c(std::numbers::ln2);
  // The whole part of the power is exact, where a product with log(2) would round it.
  const Term power = apply(maximum, apply(negative, distance(x1, x2)), c(-2000));
  const Term whole = apply(round, power);
  const Term share = apply(ldexp, apply(exp, (power - whole) * ln2), whole);
  return apply(log1p, share) / ln2 + apply(maximum, x1, x2);
}

}  // namespace nk::special
