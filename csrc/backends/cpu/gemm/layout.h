#pragma once

#include <cstdint>

#include "backends/cpu/gemm/plan.h"
#include "core/operations/operation.h"

namespace nk::cpu {

struct MatrixStrides {
  Dims batch;
  std::int64_t row = 0;
  std::int64_t column = 0;
};

// A Gemm as the loops will see it, and the method that suits its shape and strides.
struct GemmLayout {
  GemmLayout(const Operation& operation, const TileShape& tile);

  std::int64_t batch_offset(const MatrixStrides& strides, std::int64_t batch) const {
    std::int64_t offset = 0;
    for (std::size_t axis = batch_shape.size() - 1; axis > 0; --axis) {
      offset += batch % batch_shape[axis] * strides.batch[axis];
      batch /= batch_shape[axis];
    }
    return offset + batch * strides.batch[0];
  }

  Dims batch_shape;
  ProductShape shape;
  // Whether this is the transposed product, in which b is the left operand.
  bool is_transposed = false;
  // Whether b is int8. It is then the right operand, and is never read in place by a tile.
  bool is_quantized;
  bool has_bias;
  MatrixStrides left;
  MatrixStrides right;
  MatrixStrides output;
  MatrixStrides bias;
  Method method;
  bool left_in_place;
  // All but an edge that ends within a vector.
  bool right_in_place;

 private:
  bool prefers_transposed() const;
  void transpose();
  Method choose_method(const TileShape& tile, bool has_floats) const;
};

}  // namespace nk::cpu
