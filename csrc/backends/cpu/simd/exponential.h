#pragma once

#include <numbers>

#include "backends/cpu/simd/coefficients.h"

// Where a function has a quick path for whole vectors of ordinary values, its general path gives
// those values the same bits, so that a result never depends on its neighbours.
namespace nk::cpu::NK_ISA::math {

// log(2) in two parts. The first is short, so that its product with an exponent is exact.
template <class T>
inline constexpr T kLn2High = by_type<T>(0x1.62e4p-1F, 0x1.62e42fefa38p-1);
template <class T>
inline constexpr T kLn2Low = by_type<T>(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45);

// x - n log(2), where that is small. `tail` is an optional low part of x.
template <class T>
Vec<T> minus_log_of_power(Vec<T> x, Vec<T> n, std::same_as<Vec<T>> auto... tail) {
  const Vec<T> high = xsimd::fma(n, Vec<T>(-kLn2High<T>), x);
  if constexpr (sizeof...(tail) == 0) {
    return xsimd::fma(n, Vec<T>(-kLn2Low<T>), high);
  } else {
    return high + xsimd::fma(n, Vec<T>(-kLn2Low<T>), tail...);
  }
}

// exp(x) = 2^n (1 + fraction), where `rounded` is n + kRounder.
template <class T>
struct ExpParts {
  Vec<T> rounded;
  Vec<T> fraction;

  explicit ExpParts(Vec<T> x, std::same_as<Vec<T>> auto... tail)
      : rounded(xsimd::fma(x, Vec<T>(std::numbers::log2e_v<T>), Vec<T>(kRounder<T>))) {
    const Vec<T> r = minus_log_of_power(x, rounded - kRounder<T>, tail...);
    fraction = xsimd::fma(polynomial(r, coefficients::kExp<T>), r * r, r);
  }
};

// 2^n, from n + kRounder. It must be a normal number.
template <class T>
Vec<T> power_of_two(Vec<T> rounded) {
  return from_bits<T>((to_bits(rounded) << kFractionBits<T>)+to_bits(Vec<T>(1)));
}

// Beyond this either way, exp(x) is 0 or infinite, even if halved.
template <class T>
inline constexpr T kExpLimit = by_type<T>(105.0F, 746.0);

// scaled_exp is 2^kShift exp(x + tail), which overflows and underflows only where the result does.
// Lanes that vanish are kept out of the arithmetic, since underflow is slow on some cores.
#ifdef __AVX512F__

// 2^(i / 16). One shuffle looks these up, which spares half of the polynomial.
template <class T>
inline constexpr std::array<T, 16> kSixteenths{1.0,
                                               1.0442737824274138,
                                               1.0905077326652577,
                                               1.1387886347566916,
                                               1.189207115002721,
                                               1.241857812073484,
                                               1.2968395546510096,
                                               1.3542555469368927,
                                               1.4142135623730951,
                                               1.4768261459394993,
                                               1.5422108254079407,
                                               1.6104903319492543,
                                               1.681792830507429,
                                               1.7562521603732995,
                                               1.8340080864093424,
                                               1.9152065613971474};

template <int kShift, class T>
Vec<T> scaled_exp(Vec<T> x, std::same_as<Vec<T>> auto... tail) {
  // The sum's low bits count sixteenths.
  constexpr T kOffset = kRounder<T> / 16;
  const Mask<T> remains = !(x < -kExpLimit<T>);
  const Vec<T> bounded = smaller(Vec<T>(kExpLimit<T>), x);
  const Vec<T> rounded = xsimd::fma(bounded, Vec<T>(std::numbers::log2e_v<T>), Vec<T>(kOffset));
  const Vec<T> n = rounded - kOffset;
  const Vec<T> r =
      minus_log_of_power(bounded, n, xsimd::select(x > kExpLimit<T>, Vec<T>(0), tail)...);
  const Vec<T> slope = xsimd::fma(polynomial(r, coefficients::kNarrowExp<T>), r, Vec<T>(1));
  const Vec<T> exponent = kShift == 0 ? n : n + T(kShift);
  const T* table = kSixteenths<T>.data();
  if constexpr (sizeof(T) == 4) {
    const Vec<T> base = _mm512_permutexvar_ps(to_bits(rounded), _mm512_loadu_ps(table));
    return _mm512_maskz_scalef_ps(remains, xsimd::fma(base * r, slope, base), exponent);
  } else {
    const Vec<T> base = _mm512_permutex2var_pd(_mm512_loadu_pd(table), to_bits(rounded),
                                               _mm512_loadu_pd(table + 8));
    return _mm512_maskz_scalef_pd(remains, xsimd::fma(base * r, slope, base), exponent);
  }
}

#else

template <int kShift, class T>
Vec<T> scaled_exp(Vec<T> x, std::same_as<Vec<T>> auto... tail) {
  constexpr T kOrdinary = by_type<T>(85.0F, 706.0);
  if (!xsimd::any(xsimd::abs(x) > kOrdinary)) [[likely]] {
    const ExpParts<T> parts(x, tail...);
    const Vec<T> scale = power_of_two(kShift == 0 ? parts.rounded : parts.rounded + T(kShift));
    return (parts.fraction + T(1)) * scale;
  }
  const Mask<T> vanishes = x < -kExpLimit<T>;
  const ExpParts<T> parts(xsimd::select(vanishes, Vec<T>(0), smaller(Vec<T>(kExpLimit<T>), x)),
                          xsimd::select(xsimd::abs(x) > kExpLimit<T>, Vec<T>(0), tail)...);
  const Vec<T> n = parts.rounded - (kRounder<T> - kShift);
  const Vec<T> half = xsimd::fma(n, Vec<T>(0.5), Vec<T>(kRounder<T>));
  const Vec<T> rest = n - (half - kRounder<T>)+kRounder<T>;
  const Vec<T> result = (parts.fraction + T(1)) * power_of_two(half) * power_of_two(rest);
  return xsimd::select(vanishes, Vec<T>(0), result);
}

#endif

template <class T>
Vec<T> exp(Vec<T> x) {
  return scaled_exp<0>(x);
}

// Beyond this, exp(x) and 1 are too far apart to affect each other.
template <class T>
inline constexpr T kExpDwarfsOne = 40;

// For |x| up to a little over kExpDwarfsOne. It loses the sign of a zero.
template <class T>
Vec<T> moderate_expm1(Vec<T> x) {
  const ExpParts<T> parts(x);
  const Vec<T> scale = power_of_two(parts.rounded);
  return xsimd::fma(parts.fraction, scale, scale - T(1));
}

template <class T>
Vec<T> expm1(Vec<T> x) {
  const Vec<T> result = moderate_expm1(larger(Vec<T>(-kExpDwarfsOne<T>), x)) | sign_bit(x);
  const Mask<T> is_large = x > kExpDwarfsOne<T>;
  return xsimd::any(is_large) ? xsimd::select(is_large, exp(x), result) : result;
}

template <class T>
Vec<T> sinh(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
  const Vec<T> t = moderate_expm1(a);
  Vec<T> result = (t + t / (t + T(1))) * T(0.5);
  if (const Mask<T> is_large = a > kExpDwarfsOne<T>; xsimd::any(is_large)) [[unlikely]] {
    result = xsimd::select(is_large, scaled_exp<-1>(a), result);
  }
  return result | sign_bit(x);
}

template <class T>
Vec<T> cosh(Vec<T> x) {
  const Vec<T> half = scaled_exp<-1>(xsimd::abs(x));
  return half + T(0.25) / half;
}

template <class T>
Vec<T> tanh(Vec<T> x) {
  const Vec<T> t = moderate_expm1(smaller(Vec<T>(kExpDwarfsOne<T>), xsimd::abs(x + x)));
  return t / (t + T(2)) | sign_bit(x);
}

template <class T>
Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> small = exp(x | Vec<T>(T(-0.0)));
  return xsimd::select(x < T(0), small, Vec<T>(1)) / (T(1) + small);
}

// From here on, erf is 1.
template <class T>
inline constexpr T kErfLimit = by_type<T>(4.0F, 6.0);

// -log(erfc(a)), for a >= 0.
template <class T>
Vec<T> erfc_exponent(Vec<T> a) {
  a = smaller(Vec<T>(kErfLimit<T>), a);
  return xsimd::fma(polynomial(a, coefficients::kErf<T>), a, a);
}

template <class T>
Vec<T> erf(Vec<T> x) {
  return xsimd::abs(moderate_expm1(-erfc_exponent(xsimd::abs(x)))) | sign_bit(x);
}

// x times a weight, which is 0 where x is -inf.
template <class T>
Vec<T> weigh(Vec<T> x, Vec<T> weight) {
  return larger(Vec<T>(std::numeric_limits<T>::lowest()), x) * weight;
}

template <class T>
Vec<T> gelu(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x) * (std::numbers::sqrt2_v<T> / 2);
  const ExpParts<T> parts(-erfc_exponent(a));
  const Vec<T> scale = power_of_two(parts.rounded - T(1));
  const Vec<T> tail =
      xsimd::select(a < kErfLimit<T>, xsimd::fma(parts.fraction, scale, scale), Vec<T>(0));
  return weigh(x, xsimd::select(x < T(0), tail, T(1) - tail));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
template <class T>
Vec<T> gelu_tanh(Vec<T> x) {
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return weigh(x,
               sigmoid(x * xsimd::fma(x * x, Vec<T>(T(0.044715 * kLinear)), Vec<T>(T(kLinear)))));
}

}  // namespace nk::cpu::NK_ISA::math
