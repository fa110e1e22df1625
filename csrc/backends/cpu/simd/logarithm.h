#pragma once

#include <cmath>
#include <numbers>

#include "backends/cpu/simd/exponential.h"

namespace nk::cpu::NK_ISA::math {

template <class T>
Mask<T> is_positive_normal(Vec<T> x) {
  return (x >= std::numeric_limits<T>::min()) & (x < kInfinity<T>);
}

// A positive normal x as 2^exponent (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
template <class T>
struct LogParts {
  Vec<T> exponent;
  Vec<T> fraction;

  explicit LogParts(Vec<T> x) {
    constexpr auto kLeast = std::bit_cast<Word<T>>(std::numbers::sqrt2_v<T> / 2);
    constexpr Word<T> kUnit = Word<T>{1} << kFractionBits<T>;
    const Vec<Word<T>> bits = to_bits(x) + (std::bit_cast<Word<T>>(T(1)) - kLeast);
    exponent =
        (from_bits<T>(bits >> kFractionBits<T>) | Vec<T>(T(kUnit))) - T(kUnit + kExponentBias<T>);
    fraction = from_bits<T>((bits & (kUnit - 1)) + kLeast) - T(1);
  }

  // log(1 + fraction)
  Vec<T> log() const {
    const Vec<T> f = fraction;
    if constexpr (sizeof(T) == 4) {
      return xsimd::fma(polynomial(f, coefficients::kLogFloat), f * f, f);
    } else {
      // 2s is f - sf, which leaves the rounding of s in a small term.
      const Vec<T> s = f / (f + T(2));
      const Vec<T> z = s * s;
      return xsimd::fma(s, product_minus(polynomial(z, coefficients::kLogDouble), z, f), f);
    }
  }
};

// join(exponent, log of the rest), with the special cases that all logarithms share.
template <class T, class Join>
Vec<T> logarithm(Vec<T> x, const Join& join) {
  if (xsimd::all(is_positive_normal(x))) [[likely]] {
    const LogParts<T> parts(x);
    return join(parts.exponent, parts.log());
  }
  const Mask<T> is_tiny = x < std::numeric_limits<T>::min();
  // Scales a subnormal by 2^kScale with no arithmetic on it, which is slow.
  constexpr T kScale = kExponentBias<T> - 1;
  const LogParts<T> parts(xsimd::select(is_tiny, (x | Vec<T>(1)) - T(1), x));
  const Vec<T> result =
      join(parts.exponent - xsimd::select(is_tiny, Vec<T>(kScale), Vec<T>(0)), parts.log());
  const Vec<T> edge = xsimd::select(x == T(0), Vec<T>(-kInfinity<T>), Vec<T>(kNan<T>));
  return xsimd::select(x <= T(0), edge, xsimd::select(x < kInfinity<T>, result, x));
}

template <class T>
Vec<T> log(Vec<T> x) {
  return logarithm(x, [](Vec<T> exponent, Vec<T> rest) {
    return xsimd::fma(exponent, Vec<T>(std::numbers::ln2_v<T>), rest);
  });
}

template <class T>
Vec<T> log2(Vec<T> x) {
  return logarithm(x, [](Vec<T> exponent, Vec<T> rest) {
    return xsimd::fma(rest, Vec<T>(std::numbers::log2e_v<T>), exponent);
  });
}

// log10(2) is in two parts, so that powers of ten give whole numbers.
template <class T>
Vec<T> log10(Vec<T> x) {
  return logarithm(x, [](Vec<T> exponent, Vec<T> rest) {
    constexpr double kHigh = 0x1.344p-2;
    constexpr double kLow = 4.605038981195214e-06;
    const Vec<T> low = xsimd::fma(rest, Vec<T>(std::numbers::log10e_v<T>), exponent * T(kLow));
    return xsimd::fma(exponent, Vec<T>(T(kHigh)), low);
  });
}

template <class T>
Vec<T> log1p(Vec<T> x) {
  const Vec<T> sum = x + T(1);
  const Vec<T> correction = (x - (sum - T(1))) / sum;
  const Vec<T> result = logarithm(sum, [correction](Vec<T> exponent, Vec<T> rest) {
    return xsimd::fma(exponent, Vec<T>(std::numbers::ln2_v<T>), rest + correction);
  });
  return result | sign_bit(x);
}

// Beyond this, 1 is lost beside x, and asinh(x) and acosh(x) are log(x) + log(2).
template <class T>
inline constexpr T kDwarfsOne = 2 / std::numeric_limits<T>::epsilon();

// log1p(excess), or log(2x) where x is so large that its square might overflow.
template <class T>
Vec<T> log1p_or_log_of_twice(Vec<T> excess, Vec<T> x) {
  const Mask<T> is_large = x > kDwarfsOne<T>;
  return log1p(xsimd::select(is_large, x, excess)) +
         xsimd::select(is_large, Vec<T>(std::numbers::ln2_v<T>), Vec<T>(0));
}

template <class T>
Vec<T> asinh(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> slope = a / (xsimd::sqrt(xsimd::fma(a, a, Vec<T>(1))) + T(1));
  return log1p_or_log_of_twice(xsimd::fma(a, slope, a), a) | sign_bit(x);
}

template <class T>
Vec<T> acosh(Vec<T> x) {
  const Vec<T> t = xsimd::select(x < T(1), Vec<T>(kNan<T>), x - T(1));
  return log1p_or_log_of_twice(t + xsimd::sqrt(xsimd::fma(t, t, t + t)), x);
}

template <class T>
Vec<T> atanh(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  return log1p((a + a) / (T(1) - a)) * T(0.5) | sign_bit(x);
}

// The logarithm of a positive normal x, with the ten or so further bits that pow multiplies up.
template <class T>
Pair<T> precise_log(Vec<T> x) {
  constexpr T kTwoThirds = T(2) / 3;
  constexpr T kTwoThirdsLow = by_type<T>(-0x1p-24F / 3, 0x1p-53 / 3);
  const LogParts<T> parts(x);
  const Vec<T> f = parts.fraction;
  const Vec<T> inverse = T(1) / (f + T(2));
  const Vec<T> s = f * inverse;
  const Vec<T> s_low = minus_product(s, f, f - (s + s)) * inverse;

  const Pair<T> square = exact_product(s, s);
  const Pair<T> cube = exact_product(square.high, s);
  const Pair<T> cubic = exact_product(cube.high, Vec<T>(kTwoThirds));
  const Vec<T> z = square.high;
  const Vec<T> higher =
      xsimd::fma(polynomial(z, coefficients::kPreciseLog<T>), z, Vec<T>(kTwoThirdsLow));
  Vec<T> low = xsimd::fma(xsimd::fma(square.low, s, cube.low), Vec<T>(kTwoThirds), cubic.low);
  low = xsimd::fma(s_low + s_low, xsimd::fma(z, z, z) + T(1), low);
  low = xsimd::fma(parts.exponent, Vec<T>(kLn2Low<T>), low);

  const Pair<T> series = exact_sum(s + s, cubic.high);
  const Pair<T> whole = exact_sum(parts.exponent * kLn2High<T>, series.high);
  return exact_sum(whole.high, xsimd::fma(cube.high, higher, low + (series.low + whole.low)));
}

// `log` is precise_log(|x|).
template <std::floating_point T>
Vec<T> pow_from_log(Vec<T> x, Pair<T> log, Vec<T> y) {
  const auto scalar = [](T base, T exponent) { return std::pow(base, exponent); };
  if constexpr (!kHasFma) return each_lane(x, y, scalar);
  const Vec<T> a = xsimd::abs(x);
  const Pair<T> product = exact_product(log.high, y);
  Vec<T> result = scaled_exp<0>(product.high, xsimd::fma(log.low, y, product.low));
  const Mask<T> is_ordinary = is_positive_normal(a) & (xsimd::abs(y) < kInfinity<T>);
  if (xsimd::all(is_ordinary & (x > T(0)))) return result;

  const Vec<T> half = y * T(0.5);
  // Not -result, which xsimd takes as 0 - result with AVX-512: an underflow would lose its sign.
  const Vec<T> if_whole = xsimd::select(xsimd::trunc(half) == half, result, result | sign_bit(x));
  result = xsimd::select(x > T(0), result,
                         xsimd::select(xsimd::trunc(y) == y, if_whole, Vec<T>(kNan<T>)));
  return xsimd::all(is_ordinary) ? result : patch_lanes(result, !is_ordinary, x, y, scalar);
}

}  // namespace nk::cpu::NK_ISA::math
