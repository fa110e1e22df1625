#pragma once

#include <algorithm>

#include "backends/gpu/plan.h"

// A small matrix has a team of threads, one for each row. Each holds its row in registers until
// that is the pivot's, and then puts it in shared memory. With the factors complete there, each
// thread solves for columns of its own.

namespace nk::gpu {

struct SmallMatrixLayout {
  std::int64_t order;
  // In each block or workgroup.
  std::int64_t teams;
  // With many right-hand sides, several teams factorise one matrix, and share the columns out.
  std::int64_t teams_per_matrix;
  std::int64_t matrices;

  std::int64_t tasks() const { return matrices * teams_per_matrix; }
  std::int64_t blocks() const { return ceil_div(tasks(), teams); }
};

inline SmallMatrixLayout choose_small_matrix_layout(const View& result, const View& a,
                                                    std::int64_t shared_bytes) {
  constexpr std::int64_t kThreads = 128;
  constexpr std::int64_t kMostColumnsPerThread = 8;
  const std::int64_t n = a.shape.back();
  // Each row also has a number for the pivot search, and a place in the permutation.
  const std::int64_t team_bytes = (n * n + 1 + n) * itemsize(a.dtype) + 4 * n;
  return {n, std::min(kThreads / n, shared_bytes / team_bytes),
          ceil_div(result.shape.back(), n * kMostColumnsPerThread), a.size() / (n * n)};
}

}  // namespace nk::gpu
