#pragma once

#include <cmath>

#include "backends/cpu/simd/primitives.h"

// Quotients round down and remainders take the divisor's sign, as in Python.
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

}  // namespace nk::cpu::NK_ISA::math
