#pragma once

#include <cmath>
#include <numbers>

#include "backends/cpu/simd/coefficients.h"
#include "backends/cpu/simd/large_angles.h"

namespace nk::cpu::NK_ISA::math {

// Pi in three parts, each the rounded remainder of those before it.
template <class T>
inline constexpr std::array<T, 3> kPi =
    by_type<T>(std::array{0x1.921fb6p+1F, -0x1.777a5cp-24F, -0x1.ee59dap-49F},
               std::array{0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109});

// r + r^3 P(r^2)
template <class T, std::size_t N>
Vec<T> odd_series(Vec<T> r, const std::array<T, N>& coefficients) {
  const Vec<T> z = r * r;
  return xsimd::fma(polynomial(z, coefficients), z * r, r);
}

// For |r| up to pi / 2. Rounding could take it just past 1, where asin and acos give NaN.
template <class T>
Vec<T> small_sin(Vec<T> r) {
  return larger(Vec<T>(-1), smaller(Vec<T>(1), odd_series(r, coefficients::kSin<T>)));
}

// sin(a - turns * pi)
template <class T>
Vec<T> reduced_sin(Vec<T> a, Vec<T> turns) {
  for (const T part : kPi<T>) a = minus_product(turns, Vec<T>(part), a);
  return small_sin(a);
}

template <class T>
Mask<T> is_large_angle(Vec<T> a) {
  return (a > kModerateAngle<T>)&(a < kInfinity<T>);
}

template <class T>
Pair<T> times_pi(Pair<T> x) {
  const Pair<T> product = exact_product(x.high, Vec<T>(kPi<T>[0]));
  return exact_sum(product.high, xsimd::fma(x.high, Vec<T>(kPi<T>[1]),
                                            xsimd::fma(x.low, Vec<T>(kPi<T>[0]), product.low)));
}

// The lanes for which a large angle's reduction here is used. Without FMA the C library is more
// exact, except within a hair of a zero or a pole, where it runs out of bits.
template <class T>
Mask<T> is_reduced(Mask<T> is_large, const Turns<T>& turns) {
  return kHasFma ? is_large : is_large & (xsimd::abs(turns.fraction.high) < T(0x1p-40));
}

// `sine`, with sin(a + quarters * pi / 2) where a is large.
template <class T>
Vec<T> patch_large_sines(Vec<T> sine, Vec<T> a, unsigned quarters) {
  if (!xsimd::any(a > kModerateAngle<T>)) [[likely]]
    return sine;
  const Mask<T> is_large = is_large_angle(a);
  const Turns<T> turns =
      turns_of(xsimd::select(is_large, a, Vec<T>(kModerateAngle<T>)), 0, quarters);
  return xsimd::select(is_reduced(is_large, turns),
                       small_sin(times_pi(turns.fraction).high) ^ turns.sign, sine);
}

// Without FMA, parts of pi cannot reduce an angle exactly, so these three call the C library.
template <class T>
Vec<T> sin(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> rounded = xsimd::fma(a, Vec<T>(std::numbers::inv_pi_v<T>), Vec<T>(kRounder<T>));
  const Vec<T> sine = kHasFma ? reduced_sin(a, rounded - kRounder<T>) ^ sign_if_odd(rounded)
                              : each_lane(a, a, [](T angle, T) { return std::sin(angle); });
  return patch_large_sines(sine, a, 0) ^ sign_bit(x);
}

template <class T>
Vec<T> cos(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> rounded =
      xsimd::fma(a, Vec<T>(std::numbers::inv_pi_v<T>), Vec<T>(0.5)) + kRounder<T>;
  const Vec<T> sine = kHasFma
                          ? reduced_sin(a, rounded - kRounder<T> - T(0.5)) ^ sign_if_odd(rounded)
                          : each_lane(a, a, [](T angle, T) { return std::cos(angle); });
  // The series may miss 1 by a bit, and people count on cos(0).
  return patch_large_sines(xsimd::select(a < by_type<T>(0x1p-12F, 0x1p-27), Vec<T>(1), sine), a, 1);
}

// tan(r + low), for |r| up to pi / 4, or a quarter of a turn further where `odd` is -0.0.
template <class T>
Vec<T> small_tan(Vec<T> r, Vec<T> low, Vec<T> odd) {
  const Vec<T> z = r * r;
  const Vec<T> t =
      r + xsimd::fma(polynomial(z, coefficients::kTan<T>), z * r, xsimd::fma(low, z, low));
  return xsimd::select(has_sign_bit(odd), T(-1) / t, t);
}

template <class T>
Vec<T> moderate_tan(Vec<T> a) {
  if constexpr (!kHasFma) return each_lane(a, a, [](T angle, T) { return std::tan(angle); });
  const Vec<T> rounded = xsimd::fma(a, Vec<T>(2 * std::numbers::inv_pi_v<T>), Vec<T>(kRounder<T>));
  const Vec<T> turns = (rounded - kRounder<T>)*T(0.5);
  // The tangent magnifies the rounding of r, so that is carried along.
  const Pair<T> product = exact_product(turns, Vec<T>(-kPi<T>[1]));
  const auto [r, lost] = exact_sum(minus_product(turns, Vec<T>(kPi<T>[0]), a), product.high);
  const Vec<T> low = minus_product(turns, Vec<T>(kPi<T>[2]), lost + product.low);
  return small_tan(r, low, sign_if_odd(rounded));
}

template <class T>
Vec<T> tan(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  if (!xsimd::any(a > kModerateAngle<T>)) [[likely]]
    return moderate_tan(a) ^ sign_bit(x);
  const Mask<T> is_large = is_large_angle(a);
  const Turns<T> quarters = turns_of(xsimd::select(is_large, a, Vec<T>(kModerateAngle<T>)), 1, 0);
  const Pair<T> twice = times_pi(quarters.fraction);
  const Vec<T> large = small_tan(twice.high * T(0.5), twice.low * T(0.5), quarters.sign);
  const Mask<T> is_used = is_reduced(is_large, quarters);
  return (xsimd::all(is_used) ? large : xsimd::select(is_used, large, moderate_tan(a))) ^
         sign_bit(x);
}

// asin(a) where a <= 1/2, and acos(a) / 2 elsewhere.
template <class T>
Vec<T> folded_asin(Vec<T> a) {
  const Mask<T> is_small = a <= T(0.5);
  const Vec<T> z = xsimd::select(is_small, a * a, minus_product(a, Vec<T>(0.5), Vec<T>(0.5)));
  const Vec<T> r = xsimd::select(is_small, a, xsimd::sqrt(z));
  return xsimd::fma(polynomial(z, coefficients::kAsin<T>), z * r, r);
}

template <class T>
Vec<T> asin(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> angle = folded_asin(a);
  const Vec<T> unfolded = minus_product(angle, Vec<T>(2), Vec<T>(kPi<T>[0] / 2));
  return xsimd::select(a <= T(0.5), angle, unfolded) | sign_bit(x);
}

template <class T>
Vec<T> acos(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> angle = folded_asin(a) | sign_bit(x);
  const Vec<T> start = xsimd::select(x < T(0), Vec<T>(kPi<T>[0]), Vec<T>(0));
  return xsimd::select(a <= T(0.5), kPi<T>[0] / 2 - angle, xsimd::fma(angle, Vec<T>(2), start));
}

template <class T>
Vec<T> atan(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> angle = odd_series(smaller(T(1) / a, a), coefficients::kAtan<T>);
  return xsimd::select(a > T(1), kPi<T>[0] / 2 - angle, angle) | sign_bit(x);
}

template <class T>
Vec<T> atan2(Vec<T> y, Vec<T> x) {
  const Vec<T> rise = xsimd::abs(y);
  const Vec<T> run = xsimd::abs(x);
  const Mask<T> is_steep = rise > run;
  const Vec<T> slope = xsimd::select(is_steep, run, rise) / xsimd::select(is_steep, rise, run);
  Vec<T> angle = odd_series(slope, coefficients::kAtan<T>);
  // Two zeros or two infinities have no quotient.
  const Vec<T> diagonal = xsimd::select(run == T(0), Vec<T>(0), Vec<T>(kPi<T>[0] / 4));
  angle = xsimd::select(rise == run, diagonal, angle);
  angle = xsimd::select(is_steep, kPi<T>[0] / 2 - angle, angle);
  return xsimd::select(has_sign_bit(x), kPi<T>[0] - angle, angle) | sign_bit(y);
}

}  // namespace nk::cpu::NK_ISA::math
