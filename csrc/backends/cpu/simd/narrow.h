#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/tiles/narrowing.h"

// Block functions for bools, and for integers of one and two bytes in their own width.
namespace nk::cpu::NK_ISA::narrow {

// By each bit of the count in turn, since few processors shift narrow lanes by counts of their own.
template <ScalarOp kOp, class V>
V shift(V x, V count) {
  using T = std::remove_reference_t<decltype(x[0])>;
  constexpr T kWidth = 8 * sizeof(T);
  const V emptied = kOp == ScalarOp::shift_right && std::is_signed_v<T> ? x >> (kWidth - 1) : V{};
#pragma GCC unroll 4
  for (T bit = 1; bit < kWidth; bit *= 2) {
    x = (count & bit) != 0 ? (kOp == ScalarOp::shift_left ? x << bit : x >> bit) : x;
  }
  return (count & static_cast<T>(-kWidth)) != 0 ? emptied : x;
}

template <class V>
V count_ones_in_bytes(V x) {
  x -= (x >> 1) & 0x55;
  x = (x & 0x33) + ((x >> 2) & 0x33);
  return (x + (x >> 4)) & 0x0F;
}

// A bool from outside may be any byte.
template <class V>
V truth(V x) {
  const V one = V{} + 1;
  return x < one ? x : one;
}

template <class V>
V wrapped_negative(V x) {
  using Unsigned = std::make_unsigned_t<std::remove_reference_t<decltype(x[0])>>;
  return std::bit_cast<V>(-std::bit_cast<Native<Unsigned, sizeof(V)>>(x));
}

template <ScalarOp kOp, class V>
auto compute(V x, V y) {
  using enum ScalarOp;
  if constexpr (kOp == add) return x + y;
  if constexpr (kOp == subtract) return x - y;
  if constexpr (kOp == multiply) return x * y;
  if constexpr (kOp == square) return x * x;
  if constexpr (kOp == negative) return -x;
  if constexpr (kOp == bitwise_invert) return ~x;
  if constexpr (kOp == abs) return x < 0 ? wrapped_negative(x) : x;
  if constexpr (kOp == sign) return (x > 0 ? V{} + 1 : x) | (x < 0 ? ~V{} : V{});
  if constexpr (kOp == bitwise_and) return x & y;
  if constexpr (kOp == bitwise_or) return x | y;
  if constexpr (kOp == bitwise_xor) return x ^ y;
  if constexpr (kOp == logical_and) return truth(x < y ? x : y);
  if constexpr (kOp == logical_or) return truth(x | y);
  if constexpr (kOp == logical_xor) return truth(x) ^ truth(y);
  if constexpr (kOp == logical_not) return truth(x) ^ 1;
  if constexpr (shifts(kOp)) return shift<kOp>(x, y);
  if constexpr (kOp == count_ones) return count_ones_in_bytes(x);
  if constexpr (kOp == maximum) return x > y ? x : y;
  if constexpr (kOp == minimum) return x < y ? x : y;
  if constexpr (kOp == equal) return (x == y) & 1;
  if constexpr (kOp == not_equal) return (x != y) & 1;
  if constexpr (kOp == less) return (x < y) & 1;
  if constexpr (kOp == less_equal) return (x <= y) & 1;
  if constexpr (kOp == greater) return (x > y) & 1;
  if constexpr (kOp == greater_equal) return (x >= y) & 1;
}

// Stores result_at(i), a vector of `kBytes` bytes of T, for each vector of a block that has at
// least one. The last overlaps its neighbour, and is computed first because results may replace
// arguments.
template <class T, int kBytes>
void for_each_vector(void* result, std::int64_t count, auto result_at) {
  constexpr std::int64_t kCount = kBytes / sizeof(T);
  using Result = std::conditional_t<sizeof(result_at(0)) == kCount, std::uint8_t, T>;
  auto* output = static_cast<Result*>(result);
  const std::int64_t last = count - kCount;
  const auto tail = result_at(last);
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < last; i += kCount) store_to(output + i, result_at(i));
  store_to(output + last, tail);
}

// All ones, or 0 if the argument is uniform, so that its start serves every position.
inline std::int64_t position_mask(unsigned is_uniform) { return is_uniform != 0 ? 0 : -1; }

template <ScalarOp kOp, class T, int kBytes = kNativeBytes>
void apply(void* result, const void* a, const void* b, const void* c, std::int64_t count,
           unsigned uniform) {
  constexpr int kCount = kBytes / sizeof(T);
  if constexpr (kCount > 1) {
    constexpr int kShorter = kBytes > 16 ? 16 : sizeof(T);
    if (count < kCount) return apply<kOp, T, kShorter>(result, a, b, c, count, uniform);
  }
  using V = Native<T, kBytes>;
  constexpr bool kIsBinary = info(kOp).arity == 2;
  const std::int64_t a_mask = position_mask(uniform & 1U);
  const std::int64_t b_mask = position_mask(uniform & 2U);
  if constexpr (shifts(kOp) && kBytes == kNativeBytes) {
    if (const T places = *static_cast<const T*>(b);
        uniform == 2 && static_cast<std::size_t>(places) < 8 * sizeof(T)) {
      return for_each_vector<T, kBytes>(result, count, [=](std::int64_t i) {
        const auto x = load_as<V>(static_cast<const T*>(a) + i);
        return kOp == ScalarOp::shift_left ? x << places : x >> places;
      });
    }
  }
  for_each_vector<T, kBytes>(result, count, [=](std::int64_t i) {
    const auto x = load_as<V>(static_cast<const T*>(a) + (i & a_mask));
    const V y = kIsBinary ? load_as<V>(static_cast<const T*>(b) + (i & b_mask)) : x;
    using Result = Native<std::conditional_t<gives_bool(kOp), std::uint8_t, T>,
                          gives_bool(kOp) ? kCount : kBytes>;
    return __builtin_convertvector(compute<kOp>(x, y), Result);
  });
}

template <class T, int kBytes = kNativeBytes>
void select(void* result, const void* a, const void* b, const void* c, std::int64_t count,
            unsigned uniform) {
  constexpr int kCount = kBytes / sizeof(T);
  if constexpr (kCount > 1) {
    constexpr int kShorter = kBytes > 16 ? 16 : sizeof(T);
    if (count < kCount) return select<T, kShorter>(result, a, b, c, count, uniform);
  }
  using V = Native<T, kBytes>;
  const std::int64_t a_mask = position_mask(uniform & 1U);
  const std::int64_t b_mask = position_mask(uniform & 2U);
  const std::int64_t c_mask = position_mask(uniform & 4U);
  for_each_vector<T, kBytes>(result, count, [=](std::int64_t i) {
    const auto conditions =
        load_as<Native<std::uint8_t, kCount>>(static_cast<const std::uint8_t*>(a) + (i & a_mask));
    const V is_set = -__builtin_convertvector(conditions, V);
    return (is_set & load_as<V>(static_cast<const T*>(b) + (i & b_mask))) |
           (~is_set & load_as<V>(static_cast<const T*>(c) + (i & c_mask)));
  });
}

// abs or negative, on the sign bits of 16-bit floats.
template <ScalarOp kOp>
void change_signs(void* result, const void* a, const void*, const void*, std::int64_t count,
                  unsigned) {
  constexpr bool kClears = kOp == ScalarOp::abs;
  const auto bits = Native<std::uint16_t>{} + std::uint16_t{kClears ? 0x7FFF : 0x8000};
  constexpr ScalarOp kOnBits = kClears ? ScalarOp::bitwise_and : ScalarOp::bitwise_xor;
  apply<kOnBits, std::uint16_t>(result, a, &bits, nullptr, count, 2);
}

// For the dtype that T stores. Null if `op` is not computed in it.
template <ScalarOp kOp, class T>
BlockFunction function_for() {
  if constexpr (std::is_same_v<T, bool>) {
    if constexpr (info(kOp).rule == TypeRule::logical) return apply<kOp, std::uint8_t>;
  } else if constexpr (wraps(kOp) || kOp == ScalarOp::shift_left) {
    return apply<kOp, std::make_unsigned_t<T>>;
  } else if constexpr (compares(kOp) || kOp == ScalarOp::shift_right ||
                       ((kOp == ScalarOp::abs || kOp == ScalarOp::sign) && std::is_signed_v<T>) ||
                       (kOp == ScalarOp::count_ones && std::is_same_v<T, std::uint8_t>)) {
    return apply<kOp, T>;
  }
  return nullptr;
}

}  // namespace nk::cpu::NK_ISA::narrow
