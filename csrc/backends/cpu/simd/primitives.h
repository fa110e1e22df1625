#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <limits>

#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/vector.h"

namespace nk::cpu::NK_ISA {

template <class T>
using Mask = xsimd::batch_bool<T>;

template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
inline constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr int kExponentBias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

// Adding this rounds a small value to a whole number, which the sum's low bits then hold.
template <class T>
inline constexpr T kRounder = static_cast<T>(Word<T>{3} << (kFractionBits<T> - 1));

template <class T>
constexpr auto by_type(auto for_float, auto for_double) {
  if constexpr (sizeof(T) == 4) {
    return for_float;
  } else {
    return for_double;
  }
}

template <class T>
Vec<Word<T>> to_bits(Vec<T> x) {
  return xsimd::bitwise_cast<Word<T>>(x);
}

template <class T>
Vec<T> from_bits(Vec<Word<T>> bits) {
  return xsimd::bitwise_cast<T>(bits);
}

template <class T>
Vec<T> sign_bit(Vec<T> x) {
  return x & Vec<T>(T(-0.0));
}

// The sign bit, where a sum with kRounder holds an odd number.
template <class T>
Vec<T> sign_if_odd(Vec<T> rounded) {
  return from_bits<T>(to_bits(rounded) << (8 * sizeof(T) - 1));
}

// True for -0 too.
template <class T>
Mask<T> has_sign_bit(Vec<T> x) {
  return (sign_bit(x) | Vec<T>(1)) < T(0);
}

// These two give `b` if either is NaN, as x86's instructions do.
template <class T>
Vec<T> larger(Vec<T> a, Vec<T> b) {
  return a.data > b.data ? a.data : b.data;
}

template <class T>
Vec<T> smaller(Vec<T> a, Vec<T> b) {
  return a.data < b.data ? a.data : b.data;
}

// c - a b and a b - c, fused wherever fma is. xsimd's fnma is not fused on NEON.
template <class T>
Vec<T> minus_product(Vec<T> a, Vec<T> b, Vec<T> c) {
  return xsimd::fma(Vec<T>(-a.data), b, c);
}

template <class T>
Vec<T> product_minus(Vec<T> a, Vec<T> b, Vec<T> c) {
  return xsimd::fma(a, b, Vec<T>(-c.data));
}

// c[0] + c[1] x + ... A long one is split into even and odd terms, which halves its latency.
template <class T, std::size_t N>
Vec<T> polynomial(Vec<T> x, const std::array<T, N>& c) {
  const auto horner = [&c](Vec<T> power, int first, int step) {
    int i = first + (static_cast<int>(N) - 1 - first) / step * step;
    Vec<T> sum(c[i]);
#pragma GCC unroll 32
    for (i -= step; i >= first; i -= step) sum = xsimd::fma(sum, power, Vec<T>(c[i]));
    return sum;
  };
  if constexpr (N < 7) return horner(x, 0, 1);
  const Vec<T> square = x * x;
  return xsimd::fma(xsimd::fma(horner(square, 2, 2), x, horner(square, 1, 2)), x, Vec<T>(c[0]));
}

// A value in twice the precision.
template <class T>
struct Pair {
  Vec<T> high;
  Vec<T> low;
};

// Exact if `large` is a multiple of the last place of `small`.
template <class T>
Pair<T> exact_sum(Vec<T> large, Vec<T> small) {
  const Vec<T> sum = large + small;
  return {sum, small - (sum - large)};
}

// Needs FMA.
template <class T>
Pair<T> exact_product(Vec<T> a, Vec<T> b) {
  const Vec<T> product = a * b;
  return {product, product_minus(a, b, product)};
}

// `values`, with a scalar function's results in the lanes of `mask`. For rare or unvectorisable
// cases.
template <class T, class Function>
[[gnu::noinline]] Vec<T> patch_lanes(Vec<T> values, Mask<T> mask, Vec<T> x1, Vec<T> x2,
                                     Function function) {
  std::array<T, kLanes<T>> results;
  std::array<T, kLanes<T>> a;
  std::array<T, kLanes<T>> b;
  values.store_unaligned(results.data());
  x1.store_unaligned(a.data());
  x2.store_unaligned(b.data());
  for (std::uint64_t lanes = mask.mask(); lanes != 0; lanes &= lanes - 1) {
    const int i = std::countr_zero(lanes);
    results[i] = function(a[i], b[i]);
  }
  return Vec<T>::load_unaligned(results.data());
}

template <class T, class Function>
Vec<T> each_lane(Vec<T> x1, Vec<T> x2, Function function) {
  return patch_lanes(x1, Mask<T>(true), x1, x2, function);
}

template <std::floating_point T>
Mask<T> first_lanes(std::int64_t count) {
  return Vec<T>::load_unaligned(kLaneNumbers<T>.data()) < static_cast<T>(count);
}

// Reads only `count` elements, fewer than a vector's. The other lanes are 0.
template <std::floating_point T>
Vec<T> load_first(const T* data, std::int64_t count) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), data);
  } else {
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), data);
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4) {
    return _mm256_maskload_ps(data, _mm256_castps_si256(first_lanes<T>(count)));
  } else {
    return _mm256_maskload_pd(data, _mm256_castpd_si256(first_lanes<T>(count)));
  }
#else
  if constexpr (sizeof(T) == 4) {
    return {data[0], count > 1 ? data[1] : T(0), count > 2 ? data[2] : T(0), T(0)};
  } else {
    return {data[0], T(0)};
  }
#endif
}

template <std::floating_point T>
void store_first(T* data, Vec<T> value, std::int64_t count) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_ps(data, static_cast<__mmask16>((1U << count) - 1), value);
  } else {
    _mm512_mask_storeu_pd(data, static_cast<__mmask8>((1U << count) - 1), value);
  }
#else
  // AVX2's masked store is slower than this on AMD's cores.
  std::array<T, kLanes<T>> lanes;
  value.store_unaligned(lanes.data());
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < kLanes<T> - 1; ++i) {
    if (i < count) data[i] = lanes[i];
  }
#endif
}

}  // namespace nk::cpu::NK_ISA
