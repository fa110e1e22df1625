#pragma once

#include <functional>
#include <utility>

#include "backends/cpu/simd/division.h"
#include "backends/cpu/simd/exponent.h"
#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/logarithm.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/square_root.h"
#include "backends/cpu/simd/trigonometry.h"
#include "backends/cpu/simd/wide.h"
#include "core/operations/fault.h"

// A function on vectors for each row of core/scalar_ops.def, here or in the headers above. Bools
// come as bytes that are 0 or 1; comparisons give a Mask.
namespace nk::cpu::NK_ISA::math {

// Integers are computed unsigned, which wraps.
template <class T, class Operator>
Vec<T> arithmetic(Vec<T> x1, Vec<T> x2, Operator apply) {
  using Lanes = Native<std::conditional_t<std::integral<T>, Word<T>, T>>;
  const Lanes result = apply(load_as<Lanes>(&x1), load_as<Lanes>(&x2));
  return load_as<decltype(x1.data)>(&result);
}

auto add(auto x1, auto x2) { return arithmetic(x1, x2, std::plus{}); }
auto subtract(auto x1, auto x2) { return arithmetic(x1, x2, std::minus{}); }
auto multiply(auto x1, auto x2) { return arithmetic(x1, x2, std::multiplies{}); }
auto square(auto x) { return multiply(x, x); }
auto divide(auto x1, auto x2) { return x1 / x2; }

template <class T>
Vec<T> negative(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return subtract(Vec<T>(T(0)), x);
  } else {
    return x ^ Vec<T>(T(-0.0));
  }
}

template <class T>
Vec<T> abs(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return xsimd::select(x < T(0), negative(x), x);
  } else {
    return xsimd::abs(x);
  }
}

template <class T>
Vec<T> sign(Vec<T> x) {
  const Vec<T> zero(T(0));
  const Vec<T> otherwise =
      xsimd::select(x < zero, Vec<T>(T(-1)), xsimd::select(x == zero, zero, x));
  return xsimd::select(x > zero, Vec<T>(T(1)), otherwise);
}

template <class T>
Vec<T> reciprocal(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return xsimd::select(abs(x) == T(1), x, Vec<T>(T(0)));
  } else {
    return T(1) / x;
  }
}

template <std::integral T>
Vec<T> pow(Vec<T> x1, Vec<T> x2) {
  if (xsimd::any(x2 < T(0))) [[unlikely]] {
    return each_lane(x1, x2, [](T base, T exponent) {
      if (std::cmp_less(exponent, 0))
        raise_fault({Fault::Kind::negative_power, static_cast<std::int64_t>(exponent)});
      return base;
    });
  }
  Vec<T> result(1);
  for (;; x1 = square(x1)) {
    result = xsimd::select((x2 & T(1)) == T(0), result, multiply(result, x1));
    x2 = xsimd::bitwise_cast<T>(to_bits(x2) >> 1);
    if (xsimd::all(x2 == T(0))) return result;
  }
}

template <std::integral T>
Vec<T> wrap_index(Vec<T> index, Vec<T> last) {
  const Vec<T> zero(T(0));
  const Vec<T> wrapped = xsimd::select(index < zero, index + last + T(1), index);
  if (xsimd::none((wrapped < zero) | (wrapped > last))) return wrapped;
  return each_lane(index, last, [](T given, T most) {
    const auto value = static_cast<std::int64_t>(given);
    const auto extent = static_cast<std::int64_t>(static_cast<std::uint64_t>(most) + 1);
    if (given > most || (std::cmp_less(given, 0) && ~given > most))
      raise_fault({Fault::Kind::index_out_of_range, value, extent});
    return T(0);
  });
}

template <class T>
Vec<T> maximum(Vec<T> x1, Vec<T> x2) {
  if constexpr (std::integral<T>) {
    return xsimd::max(x1, x2);
  } else {
    return xsimd::select(xsimd::isnan(x1), x1, larger(x1, x2));
  }
}

template <class T>
Vec<T> minimum(Vec<T> x1, Vec<T> x2) {
  if constexpr (std::integral<T>) {
    return xsimd::min(x1, x2);
  } else {
    return xsimd::select(xsimd::isnan(x1), x1, smaller(x1, x2));
  }
}

template <class T>
Vec<T> hypot(Vec<T> x1, Vec<T> x2) {
  // Sides beyond kLimit, either way, are scaled by a power of two so that their squares fit.
  constexpr T kLimit = sizeof(T) == 4 ? 0x1p50 : 0x1p400;
  constexpr T kFactor = sizeof(T) == 4 ? 0x1p90 : 0x1p700;
  const Vec<T> longer = larger(xsimd::abs(x1), xsimd::abs(x2));
  const auto by_size = [&](T if_huge, T if_tiny) {
    return xsimd::select(longer > kLimit, Vec<T>(if_huge),
                         xsimd::select(longer < 1 / kLimit, Vec<T>(if_tiny), Vec<T>(1)));
  };
  const Vec<T> scale = by_size(1 / kFactor, kFactor);
  const Vec<T> length = xsimd::sqrt(square(x1 * scale) + square(x2 * scale));
  const Mask<T> is_infinite = (xsimd::abs(x1) == kInfinity<T>) | (xsimd::abs(x2) == kInfinity<T>);
  return xsimd::select(is_infinite, Vec<T>(kInfinity<T>), length * by_size(kFactor, 1 / kFactor));
}

auto copysign(auto x1, auto x2) { return xsimd::abs(x1) | sign_bit(x2); }

// Lets NaN through.
template <class T>
Vec<T> relu(Vec<T> x) {
  return xsimd::select(x <= T(0), Vec<T>(0), x);
}

// SSE2 has no rounding instructions, and their stand-ins drop the sign of a zero.
auto floor(auto x) { return xsimd::floor(x) | sign_bit(x); }
auto ceil(auto x) { return xsimd::ceil(x) | sign_bit(x); }
auto round(auto x) { return xsimd::nearbyint(x) | sign_bit(x); }
auto trunc(auto x) { return xsimd::trunc(x) | sign_bit(x); }

auto isnan(auto x) { return xsimd::isnan(x); }
auto signbit(auto x) { return has_sign_bit(x); }

template <class T>
Mask<T> isinf(Vec<T> x) {
  return xsimd::abs(x) == kInfinity<T>;
}

template <class T>
Mask<T> isfinite(Vec<T> x) {
  return xsimd::abs(x) < kInfinity<T>;
}

auto equal(auto x1, auto x2) { return x1 == x2; }
auto not_equal(auto x1, auto x2) { return !(x1 == x2); }
auto less(auto x1, auto x2) { return x1 < x2; }
auto less_equal(auto x1, auto x2) { return x1 <= x2; }
auto greater(auto x1, auto x2) { return x2 < x1; }
auto greater_equal(auto x1, auto x2) { return x2 <= x1; }

auto bitwise_invert(auto x) { return ~x; }
auto bitwise_and(auto x1, auto x2) { return x1 & x2; }
auto bitwise_or(auto x1, auto x2) { return x1 | x2; }
auto bitwise_xor(auto x1, auto x2) { return x1 ^ x2; }

template <std::integral T>
Vec<T> shift_left(Vec<T> x, Vec<T> count) {
  using Lanes = Native<Word<T>>;
  constexpr Word<T> kLast = 8 * sizeof(T) - 1;
  const auto n = load_as<Lanes>(&count);
  const Lanes result = n > kLast ? Lanes{} : load_as<Lanes>(&x) << (n & kLast);
  return load_as<decltype(x.data)>(&result);
}

template <std::integral T>
Vec<T> shift_right(Vec<T> x, Vec<T> count) {
  constexpr Word<T> kLast = 8 * sizeof(T) - 1;
  const auto n = load_as<Native<Word<T>>>(&count);
  const auto value = load_as<Native<T>>(&x);
  // In two steps, since one shift by the whole width is undefined.
  const Native<T> emptied = (value >> static_cast<T>(kLast)) >> 1;
  const Native<T> result =
      n > kLast ? emptied : value >> (load_as<Native<T>>(&count) & static_cast<T>(kLast));
  return load_as<decltype(x.data)>(&result);
}

template <class T>
Vec<T> multiply_high(Vec<T> x1, Vec<T> x2) {
  const auto a = load_as<Wide>(&x1);
  const auto b = load_as<Wide>(&x2);
  const Wide low = multiply_halves(a, b) >> 32;
  const Wide high = multiply_halves(a >> 32, b >> 32);
  Wide result = low | (high & ~kLowHalf);
  if constexpr (sizeof(T) == 8) {
    const Wide first = multiply_halves(a >> 32, b) + low;
    const Wide second = multiply_halves(a, b >> 32) + (first & kLowHalf);
    result = high + (first >> 32) + (second >> 32);
  }
  return load_as<decltype(x1.data)>(&result);
}

// Sums neighbouring bits, then pairs of them, and so on.
template <class T>
Vec<T> count_ones(Vec<T> x) {
  constexpr T kOnes = ~T{0};
  x -= (x >> 1) & T(kOnes / 3);
  x = (x & T(kOnes / 5)) + ((x >> 2) & T(kOnes / 5));
  x = (x + (x >> 4)) & T(kOnes / 17);
  for (unsigned width = 8; width < 8 * sizeof(T); width *= 2) x += x >> width;
  return x & T(0xFF);
}

auto logical_not(auto x) { return x ^ decltype(x)(1); }
auto logical_and(auto x1, auto x2) { return x1 & x2; }
auto logical_or(auto x1, auto x2) { return x1 | x2; }
auto logical_xor(auto x1, auto x2) { return x1 ^ x2; }

}  // namespace nk::cpu::NK_ISA::math
