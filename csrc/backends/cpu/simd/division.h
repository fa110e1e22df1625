#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/simd/exponent.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/primitives.h"

// Quotients round down and remainders take the divisor's sign, as in Python. fmod is C's.
namespace nk::cpu::NK_ISA::math {

// What is left of a after taking b from it `quotient` times, where that may be once too many.
template <class T>
Vec<T> left_over(Vec<T> a, Vec<T> b, Vec<T> quotient) {
  const Vec<T> rest = minus_product(quotient, b, a);
  return xsimd::select(rest < T(0), rest + b, rest);
}

// For magnitudes of any size. It is long division, whose digits are as wide as stays exact.
template <class T>
[[gnu::noinline]] Vec<T> long_remainder(Vec<T> a, Vec<T> b) {
  constexpr T kDigitBits = kFractionBits<T> - 2;
  const Mask<T> is_defined = (a < kInfinity<T>)&(b > T(0));
  const Mask<T> divides = is_defined & (b < kInfinity<T>);
  const Vec<T> divisor = xsimd::select(divides, b, Vec<T>(1));
  Vec<T> rest = xsimd::select(divides, a, Vec<T>(0));
  Vec<T> place = larger(exponent_of(rest) - exponent_of(divisor), Vec<T>(0));
  do {
    place = larger(place - kDigitBits, Vec<T>(0));
    const Vec<T> unit = ldexp(divisor, place);
    rest = left_over(rest, unit, xsimd::trunc(rest / unit));
  } while (xsimd::any(place > T(0)));
  return xsimd::select(divides, rest, xsimd::select(is_defined, a, Vec<T>(kNan<T>)));
}

// C's fmod, which is exact, but for the sign of a zero.
template <std::floating_point T>
Vec<T> truncated_remainder(Vec<T> x1, Vec<T> x2) {
  if constexpr (!kHasFma) return each_lane(x1, x2, [](T a, T b) { return std::fmod(a, b); });
  const Vec<T> a = xsimd::abs(x1);
  const Vec<T> b = xsimd::abs(x2);
  const Vec<T> quotient = xsimd::trunc(a / b);
  const bool is_exact = xsimd::all((quotient < kRounder<T>)&(b < kInfinity<T>));
  return (is_exact ? left_over(a, b, quotient) : long_remainder(a, b)) ^ sign_bit(x1);
}

template <std::floating_point T>
Vec<T> fmod(Vec<T> x1, Vec<T> x2) {
  return xsimd::abs(truncated_remainder(x1, x2)) | sign_bit(x1);
}

template <std::floating_point T>
Mask<T> opposes(Vec<T> rest, Vec<T> divisor) {
  return (rest != T(0)) & ((rest < T(0)) ^ (divisor < T(0)));
}

template <std::floating_point T>
Vec<T> remainder(Vec<T> x1, Vec<T> x2) {
  const Vec<T> rest = truncated_remainder(x1, x2);
  return xsimd::abs(xsimd::select(opposes(rest, x2), rest + x2, rest)) | sign_bit(x2);
}

template <std::floating_point T>
Vec<T> floor_divide(Vec<T> x1, Vec<T> x2) {
  const Vec<T> rest = truncated_remainder(x1, x2);
  const Vec<T> near = (x1 - rest) / x2 - xsimd::select(opposes(rest, x2), Vec<T>(1), Vec<T>(0));
  const Vec<T> below = xsimd::floor(near);
  const Vec<T> whole = xsimd::select(near - below > T(0.5), below + T(1), below);
  return xsimd::select(x2 == T(0), x1 / x2, xsimd::abs(whole) | sign_bit(x1 ^ x2));
}

// Integer division as C's. A divisor of 0 gives 0 for both results.
template <std::integral T>
struct Truncated {
  // Unsigned, so that they wrap.
  using Words = Native<Word<T>>;
  Words quotient;
  Words rest;
  // All ones where rounding down gives one less.
  Words is_short{};

  Truncated(Vec<T> x1, Vec<T> x2) {
    const auto a = load_as<Native<T>>(&x1);
    const auto given = load_as<Native<T>>(&x2);
    // -1 is kept from the processor too, which traps if the quotient overflows.
    auto is_trivial = given == 0;
    if constexpr (std::is_signed_v<T>) is_trivial |= given == -1;
    const Native<T> b = is_trivial ? Native<T>{} + 1 : given;
    Native<T> whole;
    if constexpr (sizeof(T) == 4) {
      // Only floats divide as vectors. A quotient of doubles has the right whole part.
      using Doubles = Native<double, 2 * kNativeBytes>;
      whole = __builtin_convertvector(
          __builtin_convertvector(a, Doubles) / __builtin_convertvector(b, Doubles), Native<T>);
    } else {
      whole = a / b;
    }
    const Native<T> left = a - whole * b;
    rest = std::bit_cast<Words>(left);
    quotient = is_trivial ? -std::bit_cast<Words>(a) & std::bit_cast<Words>(given)
                          : std::bit_cast<Words>(whole);
    if constexpr (std::is_signed_v<T>)
      is_short = std::bit_cast<Words>((left != 0) & ((left ^ b) < 0));
  }

  static Vec<T> as_vector(Words words) { return load_as<decltype(Vec<T>::data)>(&words); }
};

template <std::integral T>
Vec<T> remainder(Vec<T> x1, Vec<T> x2) {
  const Truncated<T> parts(x1, x2);
  return parts.as_vector(parts.rest + (parts.is_short & load_as<Native<Word<T>>>(&x2)));
}

template <std::integral T>
Vec<T> floor_divide(Vec<T> x1, Vec<T> x2) {
  const Truncated<T> parts(x1, x2);
  return parts.as_vector(parts.quotient + parts.is_short);
}

template <std::integral T>
Vec<T> fmod(Vec<T> x1, Vec<T> x2) {
  return Truncated<T>::as_vector(Truncated<T>(x1, x2).rest);
}

// Euclid's algorithm where vectors can divide, and otherwise Stein's.
template <std::unsigned_integral T>
Vec<T> gcd(Vec<T> x1, Vec<T> x2) {
  if constexpr (sizeof(T) == 4) {
    while (xsimd::any(x2 != T(0))) {
      const Vec<T> rest = fmod(x1, x2);
      x1 = xsimd::select(x2 == T(0), x1, x2);
      x2 = rest;
    }
    return x1;
  } else {
    return each_lane(x1, x2, [](T first, T second) {
      T a = std::min(first, second);
      if (a == 0) return first | second;
      // One division spares the many subtractions that unequal sizes would take.
      T b = std::max(first, second) % a;
      const int twos = std::countr_zero(a | b);
      for (a >>= std::countr_zero(a); b != 0;) {
        const T odd = b >> std::countr_zero(b);
        // The smaller and the distance, with no branch to mispredict.
        const T is_smaller = -static_cast<T>(odd < a);
        b = ((odd - a) ^ is_smaller) - is_smaller;
        a += (odd - a) & is_smaller;
      }
      return a << twos;
    });
  }
}

}  // namespace nk::cpu::NK_ISA::math
