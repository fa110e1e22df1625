#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>

// The keys of routines.h, for each family of dtypes. Bits is an unsigned integer of the element's
// size. The formulas have no branches, so that loops of them vectorise.
namespace nk::cpu {

template <class Unsigned>
struct IntegerKeys {
  using Bits = Unsigned;

  static constexpr Bits encode(Bits bits) { return bits; }
  static constexpr Bits decode(Bits key) { return key; }
  static constexpr Bits shared_key(Bits bits) { return bits; }
  static constexpr Bits is_unusual(Bits) { return 0; }
};

struct BoolKeys : IntegerKeys<std::uint8_t> {
  static constexpr Bits shared_key(Bits bits) { return bits != 0; }
  static constexpr Bits is_unusual(Bits bits) { return bits >> 1; }
};

template <class Unsigned, int kFractionBits>
struct FloatKeys {
  using Bits = Unsigned;
  using Signed = std::make_signed_t<Bits>;

  static constexpr int kTopBit = sizeof(Bits) * CHAR_BIT - 1;
  static constexpr Bits kSign = Bits{1} << kTopBit;
  static constexpr Bits kFraction = (Bits{1} << kFractionBits) - 1;
  static constexpr Bits kInfinity = kSign - 1 - kFraction;

  // All ones if the top bit is set.
  static constexpr Bits fill(Bits bits) { return static_cast<Signed>(bits) >> kTopBit; }

  // The subtraction takes -inf to 0, and wraps the negative NaNs round to the top.
  static constexpr Bits encode(Bits bits) { return (bits ^ (fill(bits) | kSign)) - kFraction; }
  static constexpr Bits decode(Bits key) {
    const Bits ordered = key + kFraction;
    return ordered ^ (fill(~ordered) | kSign);
  }
  // The low bits of a short fraction stay zero, and a NaN's are too.
  static constexpr Bits shared_key(Bits bits) {
    constexpr Bits kNanKey = kSign + kInfinity + (kFraction + 1) / 2;
    const Bits magnitude = bits & (kSign - 1);
    const Bits key = (magnitude ^ fill(bits)) - fill(bits) + kSign;
    return static_cast<Signed>(magnitude) > static_cast<Signed>(kInfinity) ? kNanKey : key;
  }
  static constexpr Bits is_unusual(Bits bits) {
    const Bits is_nan = kInfinity - (bits & (kSign - 1));
    const Bits is_negative_zero = bits & ~(bits - 1);
    return (is_nan | is_negative_zero) & kSign;
  }
};

using BFloat16Keys = FloatKeys<std::uint16_t, 7>;
using HalfKeys = FloatKeys<std::uint16_t, 10>;
using SingleKeys = FloatKeys<std::uint32_t, 23>;
using DoubleKeys = FloatKeys<std::uint64_t, 52>;

}  // namespace nk::cpu
