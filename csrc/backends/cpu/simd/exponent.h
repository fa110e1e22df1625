#pragma once

#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/wide.h"

// Functions that work on a float's exponent field.
namespace nk::cpu::NK_ISA::math {

template <class T>
Vec<T> exponent_of(Vec<T> x) {
  const Vec<T> a = xsimd::abs(x);
#ifdef __AVX512F__
  Vec<T> exponent(1);
  if constexpr (sizeof(T) == 4) {
    exponent += Vec<T>(_mm512_getexp_ps(x));
  } else {
    exponent += Vec<T>(_mm512_getexp_pd(x));
  }
#else
  constexpr T kUnit = Word<T>{1} << kFractionBits<T>;
  const Mask<T> is_tiny = a < std::numeric_limits<T>::min();
  const Vec<T> field =
      from_bits<T>(to_bits(xsimd::select(is_tiny, a * T(0x1p60), a)) >> kFractionBits<T>);
  constexpr T kOffset = kUnit + kExponentBias<T> - 1;
  const Vec<T> exponent =
      (field | Vec<T>(kUnit)) - xsimd::select(is_tiny, Vec<T>(kOffset + 60), Vec<T>(kOffset));
#endif
  return xsimd::select((a > T(0)) & (a < kInfinity<T>), exponent, Vec<T>(0));
}

template <class T>
Vec<T> ldexp(Vec<T> x, Vec<T> n) {
#ifdef __AVX512F__
  if constexpr (sizeof(T) == 4) {
    return _mm512_scalef_ps(x, n);
  } else {
    return _mm512_scalef_pd(x, n);
  }
#else
  const auto within_range = [](Vec<T> exponent) {
    return larger(Vec<T>(1 - kExponentBias<T>), smaller(Vec<T>(kExponentBias<T>), exponent));
  };
  const auto power = [](Vec<T> exponent) { return power_of_two(exponent + kRounder<T>); };
  // The largest step comes last, so an earlier one rounds only on the way to 0 or infinity.
  const Vec<T> last = within_range(n);
  const Vec<T> middle = within_range(n - last);
  return x * power(within_range(n - last - middle)) * power(middle) * power(last);
#endif
}

// a^(-1/3) within 3.5%, from a third of the bits of a positive normal a.
template <class T>
Vec<T> rough_inverse_cbrt(Vec<T> a) {
  constexpr auto kStart = static_cast<Word<T>>((4.0 / 3 * kExponentBias<T> - 0.0662) *
                                               (Word<T>{1} << kFractionBits<T>));
  if constexpr (sizeof(T) == 4) {
    const auto third =
        xsimd::to_int(xsimd::to_float(xsimd::bitwise_cast<std::int32_t>(a)) * (T(1) / 3));
    return from_bits<T>(kStart - xsimd::bitwise_cast<Word<T>>(third));
  } else {
    const Wide bits = kStart - multiply_halves(load_as<Wide>(&a) >> 32, Wide{} + kLowHalf / 3);
    return load_as<decltype(a.data)>(&bits);
  }
}

// For a positive a that is far from overflow and underflow.
template <class T>
Vec<T> moderate_cbrt(Vec<T> a) {
  // The binomial series of (1 - gap)^(-1/3), after its first term.
  constexpr std::array<T, 3> kSeries{T(1) / 3, T(2) / 9, T(14) / 81};
  Vec<T> inverse = rough_inverse_cbrt(a);
  for (std::size_t step = 0; step < sizeof(T) / 4; ++step) {
    const Vec<T> gap = minus_product(a * inverse, inverse * inverse, Vec<T>(1));
    inverse = xsimd::fma(inverse * gap, polynomial(gap, kSeries), inverse);
  }
  const Vec<T> inverse_square = inverse * inverse;
  const Vec<T> root = a * inverse_square;
  return xsimd::fma(minus_product(root * root, root, a), inverse_square * (T(1) / 3), root);
}

template <class T>
Vec<T> cbrt(Vec<T> x) {
  constexpr T kLimit = by_type<T>(0x1p90F, 0x1p900);
  const Vec<T> a = xsimd::abs(x);
  if (xsimd::all((a >= 1 / kLimit) & (a <= kLimit))) [[likely]] {
    return moderate_cbrt(a) | sign_bit(x);
  }
  const Vec<T> scale = xsimd::select(a > kLimit, Vec<T>(0x1p-20),
                                     xsimd::select(a < 1 / kLimit, Vec<T>(0x1p20), Vec<T>(1)));
  const Vec<T> root = moderate_cbrt(a * (scale * scale * scale)) / scale;
  return xsimd::select((a > T(0)) & (a < kInfinity<T>), root | sign_bit(x), x);
}

}  // namespace nk::cpu::NK_ISA::math
