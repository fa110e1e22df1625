#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "backends/gpu/plan.h"

// Products whose b is int8, and stands for (level - zero point) * scale.

namespace nk::gpu {

// The three parts of such a b, each (1, k, n).
struct QuantizedMatrix {
  // Takes the last two of a Gemm's operands, which leaves those of a plain product.
  static QuantizedMatrix take_from(Views& operands) {
    QuantizedMatrix b{operands[2], operands[operands.size() - 2], operands.back()};
    operands.erase(operands.end() - 2, operands.end());
    return b;
  }

  // Whether the scale and the zero point vary along k, and so not along n.
  bool per_depth() const { return scale.strides[1] != 0 || zero.strides[1] != 0; }
  // Whether levels that are neighbours in memory are neighbours along k.
  bool along_depth() const {
    const std::int64_t down = std::abs(levels.strides[1]);
    return levels.strides[2] == 0 || (down != 0 && down <= std::abs(levels.strides[2]));
  }

  View levels;
  View scale;
  View zero;
};

// How threads share a product of so few rows that it is bound by reading the levels. A team sums
// one chunk of k for four columns of `rows` rows. At each step a member reads a square of four by
// four levels, as four words.
struct FewQuantizedRows {
  static constexpr std::int64_t kThreads = 256;

  FewQuantizedRows(std::int64_t m, const QuantizedMatrix& b, std::int64_t busy_threads)
      : rows(std::min<std::int64_t>(m, 4)), down(ceil_div(m, rows)) {
    // What one member should take: enough to pay for a further kernel, and few enough to keep its
    // rounding error small.
    constexpr std::int64_t kFewestStepsInChunk = 4;
    constexpr std::int64_t kMostSteps = 256;
    const std::int64_t k = b.levels.shape[1];
    const std::int64_t quads = ceil_div<std::int64_t>(b.levels.shape[2], 4);
    const std::int64_t to_fill = ceil_div(busy_threads, quads * down);
    // Neighbouring threads read neighbouring words, so they are one team or several.
    const std::int64_t wanted = b.along_depth() ? std::clamp<std::int64_t>(to_fill, 32, kThreads)
                                                : std::min(to_fill, kThreads / 16);
    team = power_of_two_above(std::min(wanted, ceil_div<std::int64_t>(k, 8)));
    across = ceil_div(quads, kThreads / team);

    const std::int64_t steps = ceil_div(k, 4 * team);
    const std::int64_t parts = std::max(std::min(to_fill / team, steps / kFewestStepsInChunk),
                                        ceil_div(steps, kMostSteps));
    chunk = ceil_div(steps, parts) * 4 * team;
    splits = ceil_div(k, chunk);
  }

  // Of kThreads each. Those that read the same levels come together.
  std::int64_t blocks() const { return splits * across * down; }

  std::int64_t rows;
  // How many blocks cover the rows, and the columns.
  std::int64_t down;
  std::int64_t across;
  std::int64_t team;
  std::int64_t chunk;
  std::int64_t splits;
};

}  // namespace nk::gpu
