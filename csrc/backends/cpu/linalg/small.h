#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kinds/factorization.h"

namespace nk::cpu {

// Evenly spaced matrices. Strides are in bytes.
struct MatrixRun {
  std::byte* data;
  std::int64_t step;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

// Small matrices for KernelSet::factorize_small, which gives each a lane of its vectors.
struct SmallMatrices {
  Factorization::Method method;
  DType dtype;
  std::int64_t count;
  int order;
  // Of the result.
  std::int64_t columns;
  MatrixRun a;
  MatrixRun result;
  // The right-hand sides of solve, or the logarithms of slogdet.
  MatrixRun other;
};

}  // namespace nk::cpu
