#pragma once

#include <cstdint>
#include <string>

#include "core/support/small_vector.h"

namespace nk {

inline constexpr std::size_t kMaxRank = 16;

// A shape, strides (always in elements) or a list of axes.
using Dims = SmallVector<std::int64_t, 6>;

inline std::int64_t element_count(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

template <class T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

// Row-major strides.
Dims contiguous_strides(const Dims& shape);

// The axes from the slowest in memory to the fastest. Axes whose stride says nothing (of extent 1,
// or broadcast) keep their place.
Dims memory_order(const Dims& shape, const Dims& strides);

// Gapless strides that lay the axes out in `order`, slowest first.
Dims dense_strides(const Dims& shape, const Dims& order);

// values[axes[0]], values[axes[1]], ...
Dims select(const Dims& values, const Dims& axes);

inline Dims slice(const Dims& dims, std::size_t first, std::size_t last) {
  return {dims.begin() + first, dims.begin() + last};
}

// The lowest and the highest element offset that a non-empty view reaches, from its first element.
struct Reach {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};
Reach reach(const Dims& shape, const Dims& strides);

// As Python prints a tuple: "(2, 3)", "(5,)".
std::string to_text(const Dims& dims);

}  // namespace nk
