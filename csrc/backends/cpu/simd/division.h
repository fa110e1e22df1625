#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/primitives.h"

// Quotients round down and remainders take the divisor's sign, as in Python. fmod is C's.
namespace nk::cpu::NK_ISA::math {

// C's fmod, which is exact, but for the sign of a zero.
template <std::floating_point T>
Vec<T> truncated_remainder(Vec<T> x1, Vec<T> x2) {
  const auto scalar = [](T a, T b) { return std::fmod(a, b); };
  if constexpr (!kHasFma) return each_lane(x1, x2, scalar);
  const Vec<T> a = xsimd::abs(x1);
  const Vec<T> b = xsimd::abs(x2);
  const Vec<T> quotient = xsimd::trunc(a / b);
  // The division may have rounded up to a whole number.
  const Vec<T> rest = minus_product(quotient, b, a);
  const Vec<T> result = xsimd::select(rest < T(0), rest + b, rest) ^ sign_bit(x1);
  const Mask<T> is_exact = (quotient < kRounder<T>)&(b < kInfinity<T>);
  return xsimd::all(is_exact) ? result : patch_lanes(result, !is_exact, x1, x2, scalar);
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

// A divisor of 0 gives 0. One of -1 is kept from the processor, which traps if the quotient
// overflows.
template <std::integral T>
Vec<T> remainder(Vec<T> x1, Vec<T> x2) {
  return each_lane(x1, x2, [](T a, T b) -> T {
    if constexpr (std::is_signed_v<T>) {
      const T rest = b == 0 || b == -1 ? 0 : a % b;
      return rest + (b & -static_cast<T>((rest != 0) & ((rest ^ b) < 0)));
    } else {
      return b == 0 ? 0 : a % b;
    }
  });
}

template <std::integral T>
Vec<T> floor_divide(Vec<T> x1, Vec<T> x2) {
  return each_lane(x1, x2, [](T a, T b) -> T {
    if (b == 0) return 0;
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return static_cast<T>(0 - static_cast<Word<T>>(a));
      return a / b - static_cast<T>((a % b != 0) & ((a ^ b) < 0));
    } else {
      return a / b;
    }
  });
}

template <std::integral T>
Vec<T> fmod(Vec<T> x1, Vec<T> x2) {
  Mask<T> leaves_nothing = x2 == T(0);
  if constexpr (std::is_signed_v<T>) leaves_nothing |= x2 == T(-1);
  const Vec<T> divisor = xsimd::select(leaves_nothing, Vec<T>(1), x2);
  const auto a = load_as<Native<T>>(&x1);
  const auto b = load_as<Native<T>>(&divisor);
  Native<T> rest;
  if constexpr (sizeof(T) == 4) {
    // Only floats divide as vectors. A quotient of doubles has the right whole part.
    using Doubles = Native<double, 2 * kNativeBytes>;
    const Doubles quotient =
        __builtin_convertvector(a, Doubles) / __builtin_convertvector(b, Doubles);
    rest = a - __builtin_convertvector(quotient, Native<T>) * b;
  } else {
    rest = a % b;
  }
  return load_as<decltype(x1.data)>(&rest);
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
