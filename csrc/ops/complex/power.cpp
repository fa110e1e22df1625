#include <cmath>
#include <limits>
#include <numbers>

#include "ops/complex/formulas.h"

namespace nk::complex_math {
namespace {

// As in NumPy, whole powers below this are products.
constexpr unsigned kProductLimit = 100;

// A number to more than the working precision. `high` has at most half a float's bits, so that
// the product of two is exact.
template <class T>
struct Extended {
  T high;
  T low;
};

constexpr Extended<double> kLn2{0x1.62ep-1, 3.1946184945309415e-05};
constexpr Extended<double> kQuarterTurn{0x1.922p0, -4.454455103380769e-06};

// x with only its first `count` significant bits.
Real leading_bits(Real x, int count) {
  const Term bits = bitcast(x.term, itemsize(x.term.dtype()) == 4 ? DType::uint32 : DType::uint64);
  const int dropped = dtypes::row(x.term.dtype()).digits - count;
  const Term mask = constant(bits, Scalar(~std::uint64_t{0} << dropped).with_dtype(DType::uint64));
  return {bitcast(bits & mask, x.term.dtype())};
}

Real high_half(Real x) { return leading_bits(x, dtypes::row(x.term.dtype()).digits / 2); }

// count * unit + rest, which is about `rough`.
Extended<Real> extended_sum(Real rough, Real count, Extended<double> unit, Real rest) {
  const Real high = high_half(rough);
  return {high, ((count * unit.high - high) + rest) + count * unit.low};
}

Extended<Real> extended_product(Real a, Extended<Real> b) {
  const Real high = high_half(a);
  return {high * b.high, (a - high) * b.high + a * b.low};
}

// a + b - rough, for a `rough` that is near their sum.
Real shortfall(Real rough, Extended<Real> a, Extended<Real> b) {
  const Real sum = a.high + b.high;
  const Real of_b = sum - a.high;
  const Real lost = (a.high - (sum - of_b)) + (b.high - of_b);
  return (sum - rough) + (lost + a.low + b.low);
}

// exp(w log z). An error in the exponent is a relative one in the result, so the logarithm is
// found again as whole octaves and quarter turns, which are exact, and small rests.
Complex general_power(Complex z, Complex w) {
  const Complex rough = log(z);
  const Term is_steep = abs(z.im) > abs(z.re);
  const Real longer = choose(is_steep, z.im, z.re);
  const Real slope = choose(is_steep, -z.re, z.im) / longer;

  const Real slant = atan(slope);
  const Real quarters = round((rough.im - slant) * (2 / std::numbers::pi));
  const Extended<Real> angle = extended_sum(rough.im, quarters, kQuarterTurn, slant);

  const Real length = abs(longer);
  const Real scaled = length * choose(length > 1, length.like(0x1p-2), 0x1p60);
  const Real mantissa = scaled / leading_bits(scaled * std::numbers::sqrt2, 1);
  const Real rest = log(mantissa) + log1p(square(slope)) * 0.5;
  const Real octaves = round((rough.re - rest) * std::numbers::log2e);
  const Extended<Real> size = extended_sum(rough.re, octaves, kLn2, rest);

  const Complex exponent = multiply(w, rough);
  return exp(
      exponent,
      Complex{shortfall(exponent.re, extended_product(w.re, size), extended_product(-w.im, angle)),
              shortfall(exponent.im, extended_product(w.re, angle), extended_product(w.im, size))});
}

Complex one_like(Complex z) { return {z.re.like(1), z.re.like(0)}; }

// The next two multiply in NumPy's order, which shows in zeros' signs and in infinities.

Complex whole_power(Complex z, int exponent) {
  if (exponent == 1) return z;
  if (exponent == 2) return multiply(z, z);
  if (exponent == 3) return multiply(z, multiply(z, z));
  Complex product = one_like(z);
  for (int rest = std::abs(exponent); rest != 0; rest >>= 1) {
    if ((rest & 1) != 0) product = multiply(product, z);
    if (rest > 1) z = multiply(z, z);
  }
  return exponent < 0 ? divide(one_like(z), product) : product;
}

Complex whole_power(Complex z, Real exponent) {
  const Term count = cast(abs(exponent).term, DType::uint32);
  Complex product = one_like(z);
  Complex factor = z;
  for (unsigned bit = 1; bit < kProductLimit; bit <<= 1) {
    if (bit > 1) factor = multiply(factor, factor);
    const Term is_set = cast(count & constant(count, bit), DType::bool_);
    product = choose(is_set, multiply(product, factor), product);
  }
  product = choose(exponent < 0, divide(one_like(z), product), product);
  for (const int small : {1, 2, 3})
    product = choose(exponent == small, whole_power(z, small), product);
  return product;
}

}  // namespace

Complex exp2(Complex z) {
  const Complex exponent{z.re * std::numbers::ln2, z.im * std::numbers::ln2};
  const auto tail = [](Real x, Real rough) {
    const auto [high, low] = extended_product(x, {x.like(kLn2.high), x.like(kLn2.low)});
    return (high - rough) + low;
  };
  return exp(exponent, Complex{tail(z.re, exponent.re), tail(z.im, exponent.im)});
}

Complex pow(Complex z, Complex exponent, std::optional<std::complex<double>> known) {
  const auto [a, b] = exponent;
  const auto with_zero_base = [&z, a = a](Complex power) {
    const Real of_zero = choose(a > 0, a.like(0), std::numeric_limits<double>::quiet_NaN());
    return choose((z.re == 0) & (z.im == 0), Complex{of_zero, of_zero}, power);
  };
  if (!known) {
    const Term is_real = b == 0;
    const Term is_whole = is_real & (abs(a) < kProductLimit) & (a == round(a));
    const Complex general = general_power(z, exponent);
    const Complex power = with_zero_base(choose(is_whole, whole_power(z, a), general));
    return choose(is_real & (a == 0), one_like(z), power);
  }
  const double n = known->real();
  if (known->imag() != 0 || std::abs(n) >= kProductLimit || n != std::round(n))
    return with_zero_base(general_power(z, exponent));
  return n == 0 ? one_like(z) : with_zero_base(whole_power(z, static_cast<int>(n)));
}

}  // namespace nk::complex_math
