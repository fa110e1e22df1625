#pragma once

#include <limits>
#include <type_traits>

// How scatters and scans combine two numbers. Integers that add or multiply are unsigned, so that
// they wrap.
namespace nk::cpu {

template <class T>
struct AddRule {
  // The one value that leaves every other, -0.0 included, as it is.
  static constexpr T kIdentity = -T{};
  static T combine(T a, T b) { return a + b; }
};

template <class T>
struct MultiplyRule {
  static constexpr T kIdentity = 1;
  static T combine(T a, T b) { return a * b; }
};

// The first NaN stays.
template <class T, bool kIsMax>
struct ExtremeRule {
  using Limits = std::numeric_limits<T>;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr T kIdentity = kIsMax ? kLowest : kHighest;
  static T combine(T a, T b) {
    const T better = (kIsMax ? a > b : a < b) ? a : b;
    return a != a ? a : better;
  }
};

// Adds to a total whose rounding errors so far are `excess` (Knuth's two-sum).
template <class T>
void add_to(T& total, T& excess, T value) {
  const T sum = total + value;
  if constexpr (std::is_floating_point_v<T>) {
    const T taken = sum - total;
    excess += ((sum - taken) - total) + (taken - value);
  }
  total = sum;
}

// The excess of a total that is not finite is NaN.
template <class T>
T corrected(T total, T excess) {
  return total - (excess == excess ? excess : T{});
}

}  // namespace nk::cpu
