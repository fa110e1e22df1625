#pragma once

#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/primitives.h"

// Payne and Hanek's reduction of any finite angle. Only a short stretch of the bits of 1 / pi
// matters: those before it give whole turns, and those after it too little to see.
namespace nk::cpu::NK_ISA::math {

// floor(2^kInversePiScale / pi), lowest word first.
inline constexpr int kInversePiScale = 1168;
inline constexpr std::array<std::uint64_t, 19> kInversePi{
    0xafd88fc6ae842b01, 0x9cfbc529497535fd, 0xdd63f5f2f8bd9e83, 0x1fb34f2ff516ba93,
    0x3f6793e584dba7a3, 0x88c5ad05368fb69b, 0x4bffef02cc07f797, 0x2fc5defc941d8ffc,
    0xeb1cc1a99cfa4e42, 0x38135a2fbf209cc8, 0x1afa975da24274ce, 0xf58e5894d39f7441,
    0x977504e8c90e7f0e, 0x371d2126e9700324, 0xb1d5ef5de2b0db92, 0x4acc9e21c820ff28,
    0xabe8fa9a6ee06db1, 0xc1b727220a94fe13, 0x000000000000517c};

// Three parts of pi suffice for angles up to this.
template <class T>
inline constexpr T kModerateAngle = by_type<T>(0x1p17F, 0x1p40);

// A number as the nearest whole one, and what is left.
template <class T>
struct Turns {
  // -0.0 if the whole number is odd, else 0.
  Vec<T> sign;
  Pair<T> fraction;
};

// 1 / pi in pieces of 28 bits, whose products with a float32 are exact in float64.
inline constexpr auto kInversePiPieces = [] {
  std::array<double, 7> pieces{};
  double weight = 1;
  for (int place = 1; place <= 28 * std::ssize(pieces); ++place) {
    const int bit = kInversePiScale - place;
    weight /= 2;
    if ((kInversePi[bit / 64] >> bit % 64 & 1) != 0) pieces[(place - 1) / 28] += weight;
  }
  return pieces;
}();

// Both are of (a * 2^doublings / pi + halves / 2), for a finite a of at least kModerateAngle.
[[gnu::noinline]] inline Turns<float> turns_of(Vec<float> a, int doublings, unsigned halves) {
  using Doubles = Native<double, 2 * kNativeBytes>;
  using Halves = std::array<Native<double>, 2>;
  const Doubles wide = __builtin_convertvector(load_as<Native<float>>(&a), Doubles);
  const auto angles = load_as<Halves>(&wide);
  Halves fractions;
  Halves wholes;
  for (std::size_t i = 0; i < angles.size(); ++i) {
    // In whole turns, which are dropped.
    const Vec<double> angle = Vec<double>(angles[i]) * (doublings == 0 ? 0.5 : 1.0);
    Vec<double> fraction(halves * 0.5);
    Vec<double> whole(0);
    for (const double piece : kInversePiPieces) {
      const Vec<double> turns = angle * piece;
      fraction = xsimd::fma(turns - xsimd::nearbyint(turns), Vec<double>(2), fraction);
      // Taken out at once, so that a sum that cancels stays exact.
      const Vec<double> nearest = xsimd::nearbyint(fraction);
      fraction -= nearest;
      whole += nearest;
    }
    fractions[i] = fraction.data;
    wholes[i] = whole.data;
  }
  Doubles fraction;
  Doubles whole;
  std::memcpy(&fraction, &fractions, sizeof fraction);
  std::memcpy(&whole, &wholes, sizeof whole);
  const auto high = __builtin_convertvector(fraction, Native<float>);
  const auto low =
      __builtin_convertvector(fraction - __builtin_convertvector(high, Doubles), Native<float>);
  const Vec<float> count = __builtin_convertvector(whole, Native<float>);
  return {sign_if_odd(count + kRounder<float>), {high, low}};
}

[[gnu::noinline]] inline Turns<double> turns_of(Vec<double> a, int doublings, unsigned halves) {
  using Fixed = __uint128_t;
  // The fixed-point sum has one whole bit, and its factor 64 more bits at the low end.
  constexpr int kPoint = 127;
  constexpr Fixed kHalf = Fixed{1} << (kPoint - 1);
  constexpr int kBits = kFractionBits<double>;
  constexpr std::uint64_t kUnit = std::uint64_t{1} << kBits;
  const auto angles = load_as<std::array<std::uint64_t, kLanes<double>>>(&a);
  std::array<std::uint64_t, kLanes<double>> signs;
  std::array<double, kLanes<double>> highs;
  std::array<double, kLanes<double>> lows;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const int exponent = static_cast<int>(angles[i] >> kBits) - kExponentBias<double> - kBits;
    const int first_bit = kInversePiScale - (exponent + doublings + kPoint + 64);
    // The stretch starts on a whole byte, and the significand makes up for that.
    const auto* stretch = reinterpret_cast<const std::byte*>(&kInversePi) + ((first_bit + 7) >> 3);
    const auto word = [stretch](int at) { return load_as<std::uint64_t>(stretch + 8 * at); };
    const std::uint64_t whole = ((angles[i] & (kUnit - 1)) | kUnit) << (-first_bit & 7);
    const Fixed sum = (Fixed{whole} * word(0) >> 64) + Fixed{whole} * word(1) +
                      (Fixed{whole * word(2)} << 64) + halves * kHalf;
    signs[i] = static_cast<std::uint64_t>((sum + kHalf) >> kPoint) << 63;

    // In units of 2^-62, so that rounding cannot take it out of int64's range.
    const __int128_t rest = static_cast<__int128_t>(sum << 1) >> 2;
    const auto top = static_cast<std::int64_t>(rest >> 64);
    highs[i] = static_cast<double>(top);
    lows[i] = static_cast<double>(top - static_cast<std::int64_t>(highs[i])) +
              static_cast<double>(static_cast<std::int64_t>(rest >> 1) & INT64_MAX) * 0x1p-63;
  }
  return {from_bits<double>(Vec<std::uint64_t>::load_unaligned(signs.data())),
          exact_sum(Vec<double>::load_unaligned(highs.data()) * 0x1p-62,
                    Vec<double>::load_unaligned(lows.data()) * 0x1p-62)};
}

}  // namespace nk::cpu::NK_ISA::math
