#pragma once

#include <limits>
#include <type_traits>

// How reductions, scans and scatters combine two numbers, or two vectors of them. Integers that add
// or multiply are unsigned, so that they wrap.
namespace nk::cpu {

template <class T>
struct AddRule {
  // The one value that leaves every other, -0.0 included, as it is.
  static constexpr T kIdentity = -T{};
  static auto combine(auto a, auto b) { return a + b; }
};

template <class T>
struct MultiplyRule {
  static constexpr T kIdentity = 1;
  static auto combine(auto a, auto b) { return a * b; }
};

template <class T, bool kIsMax>
struct ExtremeRule {
  using Limits = std::numeric_limits<T>;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr T kIdentity = kIsMax ? kLowest : kHighest;

  // These two know nothing of NaN.
  static auto exceeds(auto a, auto b) { return kIsMax ? a > b : a < b; }
  template <class V>
  static V better(V a, V b) {
    return kIsMax ? (a > b ? a : b) : (a < b ? a : b);
  }

  // The first NaN stays.
  template <class V>
  static V combine(V a, V b) {
    const V number = better(a, b);
    return a != a ? a : number;
  }
  // NaN beats all but NaN.
  static auto beats(auto a, auto b) { return (kIsMax ? !(a <= b) : !(a >= b)) & (b == b); }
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
