#pragma once

#include <cmath>
#include <numbers>

#include "backends/cpu/simd/coefficients.h"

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

// sin(a - turns * pi)
template <class T>
Vec<T> reduced_sin(Vec<T> a, Vec<T> turns) {
  for (const T part : kPi<T>) a = minus_product(turns, Vec<T>(part), a);
  // Rounding could take it just past 1, where asin and acos give NaN.
  return larger(Vec<T>(-1), smaller(Vec<T>(1), odd_series(a, coefficients::kSin<T>)));
}

// Angles that three parts of pi cannot reduce go to the C library. Without FMA, that is all of
// them.
template <class T, class Function>
Vec<T> patch_large_angles(Vec<T> result, Vec<T> x, Function function) {
  if constexpr (!kHasFma) return each_lane(x, x, function);
  const Mask<T> is_large = xsimd::abs(x) > by_type<T>(0x1p17F, 0x1p30);
  if (xsimd::any(is_large)) [[unlikely]] {
    return patch_lanes(result, is_large, x, x, function);
  }
  return result;
}

template <class T>
Vec<T> sin(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> rounded = xsimd::fma(a, Vec<T>(std::numbers::inv_pi_v<T>), Vec<T>(kRounder<T>));
  const Vec<T> result =
      reduced_sin(a, rounded - kRounder<T>) ^ (sign_if_odd(rounded) ^ sign_bit(x));
  return patch_large_angles(result, x, [](T angle, T) { return std::sin(angle); });
}

template <class T>
Vec<T> cos(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> rounded =
      xsimd::fma(a, Vec<T>(std::numbers::inv_pi_v<T>), Vec<T>(0.5)) + kRounder<T>;
  const Vec<T> sine = reduced_sin(a, rounded - kRounder<T> - T(0.5)) ^ sign_if_odd(rounded);
  // The series may miss 1 by a bit, and people count on cos(0).
  const Vec<T> result = xsimd::select(a < by_type<T>(0x1p-12F, 0x1p-27), Vec<T>(1), sine);
  return patch_large_angles(result, x, [](T angle, T) { return std::cos(angle); });
}

template <class T>
Vec<T> tan(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> rounded = xsimd::fma(a, Vec<T>(2 * std::numbers::inv_pi_v<T>), Vec<T>(kRounder<T>));
  const Vec<T> turns = (rounded - kRounder<T>)*T(0.5);
  // The tangent magnifies the rounding of r, so that is carried along.
  const Pair<T> product = exact_product(turns, Vec<T>(-kPi<T>[1]));
  const auto [r, lost] = exact_sum(minus_product(turns, Vec<T>(kPi<T>[0]), a), product.high);
  const Vec<T> low = minus_product(turns, Vec<T>(kPi<T>[2]), lost + product.low);
  const Vec<T> z = r * r;
  const Vec<T> t =
      r + xsimd::fma(polynomial(z, coefficients::kTan<T>), z * r, xsimd::fma(low, z, low));
  const Vec<T> result =
      xsimd::select(has_sign_bit(sign_if_odd(rounded)), T(-1) / t, t) ^ sign_bit(x);
  return patch_large_angles(result, x, [](T angle, T) { return std::tan(angle); });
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
