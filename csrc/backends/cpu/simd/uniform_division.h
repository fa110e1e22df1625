#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/narrow.h"

// Integers that share a divisor are multiplied by its reciprocal, since vectors cannot divide them.
namespace nk::cpu::NK_ISA {

// Granlund and Montgomery's method, for unsigned lanes. The divisor may be beyond their range.
template <class U>
class Reciprocal {
 public:
  using V = Native<U>;

  explicit Reciprocal(std::uint64_t divisor) {
    using Product = std::conditional_t<sizeof(U) == 8, __uint128_t, std::uint64_t>;
    if (divisor > std::numeric_limits<U>::max()) return;
    const int length = static_cast<int>(std::bit_width(divisor - 1));
    factor_ += static_cast<U>((((Product{1} << length) - divisor) << kWidth) / divisor + 1);
    first_shift_ = std::min(length, 1);
    second_shift_ = length - first_shift_;
  }

  V times(V x) const {
    const V part = high_half(x);
    return (part + ((x - part) >> first_shift_)) >> second_shift_;
  }

 private:
  static constexpr int kWidth = 8 * sizeof(U);

  V high_half(V x) const {
    if constexpr (sizeof(U) == 2) {
      return multiply_high_shorts(x, factor_);
    } else {
      using Register = decltype(Vec<U>::data);
      const auto high = math::multiply_high<U>(load_as<Register>(&x), load_as<Register>(&factor_));
      return load_as<V>(&high);
    }
  }

  // The defaults give a quotient of 0, for a divisor that is too large.
  V factor_{};
  int first_shift_ = 1;
  int second_shift_ = kWidth - 1;
};

// For bytes, a factor of 16 bits is so exact that it needs no correction.
template <>
class Reciprocal<std::uint8_t> {
 public:
  using V = Native<std::uint8_t>;

  explicit Reciprocal(std::uint64_t divisor)
      : factor_(Shorts{} + static_cast<std::uint16_t>(0xFFFF / divisor)) {}

  V times(V x) const {
    const auto pairs = load_as<Shorts>(&x);
    const Shorts quotients = multiply_high_shorts((pairs & 0xFF) + 1, factor_) |
                             multiply_high_shorts((pairs >> 8) + 1, factor_) << 8;
    return load_as<V>(&quotients);
  }

 private:
  Shorts factor_;
};

// floor_divide or remainder by the one number at `b`. For a narrow T that is an int32, and the
// results are the low bits of int32's.
template <class T>
[[gnu::noinline]] void divide_uniformly(ScalarOp op, void* result, const void* a, const void* b,
                                        std::int64_t count) {
  using U = std::make_unsigned_t<T>;
  using V = Native<U>;
  constexpr std::int64_t kCount = kNativeBytes / sizeof(T);
  if (count < kCount) {
    std::array<T, kCount> padded{};
    std::memcpy(padded.data(), a, count * sizeof(T));
    divide_uniformly<T>(op, padded.data(), padded.data(), b, kCount);
    std::memcpy(result, padded.data(), count * sizeof(T));
    return;
  }
  const auto divisor = load_as<std::conditional_t<sizeof(T) < 4, std::int32_t, T>>(b);
  if (divisor == 0) return static_cast<void>(std::memset(result, 0, count * sizeof(T)));
  const bool is_negative = std::cmp_less(divisor, 0);
  const auto bits = static_cast<std::uint64_t>(divisor);
  const Reciprocal<U> reciprocal(is_negative ? 0 - bits : bits);
  narrow::for_each_vector<U, kNativeBytes>(result, count, [=](std::int64_t i) {
    const auto given = load_as<Native<T>>(static_cast<const T*>(a) + i);
    const auto x = load_as<V>(&given);
    // Rounding down, a negative n divides as ~(~n / d).
    V flips{};
    if constexpr (std::is_signed_v<T>) flips = std::bit_cast<V>(given < 0);
    if (is_negative) flips = std::bit_cast<V>(given > 0);
    const V quotient = reciprocal.times((is_negative ? -x : x) ^ flips) ^ flips;
    return op == ScalarOp::floor_divide ? quotient : x - quotient * static_cast<U>(divisor);
  });
}

}  // namespace nk::cpu::NK_ISA
