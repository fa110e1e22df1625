#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace nk {

// IEEE binary16, for storage: arithmetic happens in float32.
struct Float16 {
  std::uint16_t bits;
};

constexpr float to_float(Float16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  std::uint32_t bits = (magnitude << 13) + ((127U - 15U) << 23);
  if (magnitude >= 0x7c00U) bits |= 0x7f800000U;
  if (magnitude < 0x400U) {
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | bits);
}

// Rounds once, to nearest even; going through float32 would round twice.
constexpr Float16 to_float16(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto sign = static_cast<std::uint16_t>((bits >> 48) & 0x8000U);
  const auto with_sign = [sign](std::uint64_t magnitude) {
    return Float16{static_cast<std::uint16_t>(sign | magnitude)};
  };
  const int exponent = static_cast<int>((bits >> 52) & 0x7ffU) - 1023;
  const std::uint64_t fraction = bits & ((1ULL << 52) - 1);
  if (exponent == 1024 && fraction != 0) return with_sign(0x7e00U);
  if (exponent > 15) return with_sign(0x7c00U);
  if (exponent < -25) return with_sign(0);

  const bool subnormal = exponent < -14;
  const int dropped = subnormal ? 28 - exponent : 42;
  const std::uint64_t significand = fraction | (1ULL << 52);
  const std::uint64_t bias = (1ULL << (dropped - 1)) - 1 + ((significand >> dropped) & 1U);
  // The leading bit, and any carry out of the rounding, add themselves to the exponent field.
  const std::uint64_t field = subnormal ? 0 : static_cast<std::uint64_t>(exponent + 14) << 10;
  return with_sign(field + ((significand + bias) >> dropped));
}

// The upper half of a float32, for storage too.
struct BFloat16 {
  std::uint16_t bits;
};

constexpr float to_float(BFloat16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
}

// Rounds any number once, to nearest even.
template <class T>
constexpr BFloat16 to_bfloat16(T value) {
  const auto single = static_cast<float>(value);
  auto bits = std::bit_cast<std::uint32_t>(single);
  if constexpr (!std::is_same_v<T, float> && sizeof(T) > 2) {
    // Rounding to float32 misleads only where it makes a tie, which the exact value then breaks.
    if ((bits & 0xffffU) == 0x8000U && value != static_cast<T>(single))
      bits = (value > static_cast<T>(single)) == (single > 0) ? bits + 1 : bits - 1;
  }
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  const std::uint32_t rounded = is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U);
  return {static_cast<std::uint16_t>(rounded >> 16)};
}

}  // namespace nk
