#include "backends/cpu/gemm/layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace nk::cpu {
namespace {

// Up to this many rows or columns, moving the other operand is much of the work.
constexpr std::int64_t kSkinny = 24;
// An operand of this size stays in the first-level cache whatever its strides.
constexpr std::int64_t kSmallBytes = 32 << 10;
// Rows that lie a multiple of this apart compete for the same places in that cache.
constexpr std::int64_t kCacheWayBytes = 4 << 10;

MatrixStrides strides_of(const Operand& operand) {
  const std::size_t rows = operand.shape.size() - 2;
  // An axis of extent 1 counts as contiguous.
  const auto stride = [&](std::size_t axis) {
    return operand.shape[axis] == 1 ? 1 : operand.strides[axis];
  };
  return {{operand.strides.begin(), operand.strides.end() - 2}, stride(rows), stride(rows + 1)};
}

}  // namespace

GemmLayout::GemmLayout(const Operation& operation, const TileShape& tile)
    : is_quantized(operation.inputs[1].dtype == DType::int8),
      has_bias(operation.inputs.size() == (is_quantized ? 5 : 3)),
      left(strides_of(operation.inputs[0])),
      right(strides_of(operation.inputs[1])),
      output(strides_of(operation.outputs[0])) {
  const Operand& result = operation.outputs[0];
  batch_shape = {result.shape.begin(), result.shape.end() - 2};
  shape = {element_count(batch_shape), result.shape[batch_shape.size()], result.shape.back(),
           operation.inputs[0].shape.back()};
  if (has_bias) bias = strides_of(operation.inputs[2]);
  if (!is_quantized && prefers_transposed()) transpose();
  method = is_quantized ? Method::tiles : choose_method(tile, is_float(result.dtype));

  const bool is_wide = result.dtype == compute_dtype(result.dtype);
  const bool rows_compete = left.row * tile.itemsize % kCacheWayBytes == 0 && shape.m > kSkinny;
  left_in_place = is_wide && left.column == 1 && !(rows_compete && packing_is_shared(shape, tile));
  if (is_quantized) {
    right_in_place = false;
  } else if (method == Method::dots) {
    right_in_place = is_wide && (right.row == 1 || shape.k < tile.lanes);
  } else if (method == Method::thin) {
    right_in_place = is_wide;
  } else {
    const bool is_small = shape.k * std::abs(right.row) * tile.itemsize <= kSmallBytes;
    // A packed panel would spread its rows further apart.
    const bool is_narrow = 2 * std::abs(right.row) <= tile.columns;
    // One strip reads each panel once, and would gain nothing from packing it.
    const bool is_read_once =
        method == Method::stream || (shape.m <= kTileRows && right.row == shape.n);
    right_in_place = is_wide && right.column == 1 && (is_read_once || is_small || is_narrow);
  }
}

bool GemmLayout::prefers_transposed() const {
  const auto [batch, m, n, k] = shape;
  const std::int64_t few = std::min(m, n);
  // The large operand of a skinny product goes where it can be read in place: on the right if it is
  // contiguous along the output. With a deep sum, that matters more than the output's order.
  if (few <= kSkinny && std::max(m, n) >= 2 * few && (few == 1 || k >= 8 * few)) {
    return m < n ? right.column != 1 : left.row == 1;
  }
  return std::abs(output.row) < std::abs(output.column);
}

void GemmLayout::transpose() {
  is_transposed = true;
  std::swap(shape.m, shape.n);
  std::swap(left, right);
  for (MatrixStrides* strides : {&left, &right, &output, &bias}) {
    std::swap(strides->row, strides->column);
  }
}

Method GemmLayout::choose_method(const TileShape& tile, bool has_floats) const {
  const auto [batch, m, n, k] = shape;
  // The costs of a row, in multiply-adds: a dot ends by adding up its lanes, while a tile wastes
  // those past the last column.
  constexpr std::int64_t kAddingLanes = 6;
  // A row that does not fill a vector is slow to pack and to store.
  constexpr std::int64_t kRaggedRow = 32;
  const bool may_be_thin =
      has_floats && right.column == 1 && n < 2 * tile.lanes && n % tile.lanes != 0;
  if (k < tile.lanes) {
    const bool is_long_column = n == 1 && has_floats && has_short_dots(shape, tile);
    if (is_long_column || (!may_be_thin && n < tile.lanes && n * k <= kRaggedRow))
      return Method::dots;
  } else if (n <= kSkinny) {
    // Dots would first have to gather each column.
    const std::int64_t gathering = may_be_thin && right.row != 1 ? n * k / m : 0;
    const std::int64_t as_dots = n * (ceil_div(k, tile.lanes) + kAddingLanes) + gathering;
    if (n == 1 || as_dots < ceil_div(n, tile.lanes) * k) return Method::dots;
  }
  if (may_be_thin) return Method::thin;
  const bool is_large = n >= 4 * tile.columns && n * k * tile.itemsize > kSmallBytes;
  if (m > kSkinny || right.column != 1 || !is_large) return Method::tiles;
  return m <= kTileRows ? Method::stream : Method::shallow_tiles;
}

}  // namespace nk::cpu
