#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "backends/gpu/plan.h"

namespace nk::gpu {

// Whether neighbours in the memory of a (1, k, n) matrix are neighbours along k.
inline bool lies_along_depth(const View& b) {
  const std::int64_t down = std::abs(b.strides[1]);
  return b.strides[2] == 0 || (down != 0 && down <= std::abs(b.strides[2]));
}

// How threads share a product of so few rows that it is bound by reading b. A team sums one chunk
// of k for four columns of `rows` rows. At each step a member reads a square of four by four of b.
struct FewRows {
  static constexpr std::int64_t kThreads = 256;

  // Whether the matrix is large enough for its squares to gain on single elements.
  static bool suits(const View& b) { return b.shape[1] >= 32 && b.shape[2] >= 64; }

  FewRows(std::int64_t m, const View& b, std::int64_t busy_threads, std::int64_t most_rows = 4)
      : rows(std::min<std::int64_t>({m, most_rows, 4})), down(ceil_div(m, rows)) {
    // What one member should take: enough to pay for a further kernel, and few enough to keep its
    // rounding error small.
    constexpr std::int64_t kFewestStepsInChunk = 4;
    constexpr std::int64_t kMostSteps = 256;
    const std::int64_t k = b.shape[1];
    const std::int64_t quads = ceil_div<std::int64_t>(b.shape[2], 4);
    const std::int64_t to_fill = ceil_div(busy_threads, quads * down);
    // Neighbouring threads read neighbouring words, so they are one team or several.
    const std::int64_t wanted = lies_along_depth(b)
                                    ? std::clamp<std::int64_t>(to_fill, 32, kThreads)
                                    : std::min(to_fill, kThreads / 16);
    team = power_of_two_above(std::min(wanted, ceil_div<std::int64_t>(k, 8)));
    across = ceil_div(quads, kThreads / team);

    const std::int64_t steps = ceil_div(k, 4 * team);
    const std::int64_t parts = std::max(std::min(to_fill / team, steps / kFewestStepsInChunk),
                                        ceil_div(steps, kMostSteps));
    chunk = ceil_div(steps, parts) * 4 * team;
    splits = ceil_div(k, chunk);
    const std::int64_t own_steps = chunk / (4 * team);
    unrolled = ceil_div(own_steps, ceil_div<std::int64_t>(own_steps, rows > 2 ? 2 : 4));
  }

  // Of kThreads each. Those that read the same part of b come together.
  std::int64_t blocks() const { return splits * across * down; }

  std::int64_t rows;
  // How many blocks cover the rows, and the columns.
  std::int64_t down;
  std::int64_t across;
  std::int64_t team;
  std::int64_t chunk;
  std::int64_t splits;
  // How many steps a member loads before it uses any.
  std::int64_t unrolled;
};

}  // namespace nk::gpu
