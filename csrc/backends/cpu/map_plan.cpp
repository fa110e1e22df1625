#include "backends/cpu/map_plan.h"

#include <algorithm>

namespace nk::cpu {
namespace {

// The axis along which an input runs in memory, if it is not the last.
int transposed_axis(const Operation& operation) {
  for (const Operand& input : operation.inputs) {
    int fastest = static_cast<int>(input.shape.size()) - 1;
    const int last = fastest;
    for (int axis = 0; axis < last; ++axis) {
      if (TileLayout{input.dtype, input.strides[axis], input.strides[fastest]}.is_transposed()) {
        fastest = axis;
      }
    }
    if (fastest != last) return fastest;
  }
  return kNoAxis;
}

}  // namespace

MapPlan::MapPlan(const Operation& operation, std::int64_t tile_elements,
                 std::int64_t transposed_rows) {
  const Dims& shape = operation.outputs[0].shape;
  const int rank = static_cast<int>(shape.size());
  column = {rank - 1, std::min(shape.back(), tile_elements)};
  row = {transposed_axis(operation)};
  transposes = row.axis != kNoAxis;
  if (transposes) {
    const std::int64_t rows = std::min(shape[row.axis], transposed_rows);
    column.size = std::min(shape.back(), round_up<std::int64_t>(tile_elements / rows, 64));
    tile_elements = std::max(tile_elements, rows * column.size);
  } else {
    row.axis = rank - 2;
  }
  // Tiny tiles cost more to find than to compute.
  constexpr std::int64_t kTinyTile = 64;
  if (rank > 2 && shape[row.axis] * column.size < kTinyTile) {
    row.axis = static_cast<int>(std::max_element(shape.begin(), shape.end() - 1) - shape.begin());
  }
  if (row.axis != kNoAxis)
    row.size = std::clamp<std::int64_t>(tile_elements / column.size, 1, shape[row.axis]);
  grid = TileGrid(operation, shape, 0, rank, row, column);
  is_large = element_count(shape) >= kUncachedBytes / itemsize(operation.outputs[0].dtype);
}

std::vector<TileLayout> MapPlan::layouts(const Operation& operation) const {
  std::vector<TileLayout> layouts;
  const auto add = [&](const auto& operands) {
    for (const Operand& operand : operands) {
      layouts.push_back({operand.dtype, stride_along(operand, row.axis), operand.strides.back()});
    }
  };
  add(operation.outputs);
  add(operation.inputs);
  return layouts;
}

bool MapPlan::streams(const Arguments& arguments) const {
  // In place, the lines are in the cache already.
  return is_large && !is_in_place(arguments);
}

}  // namespace nk::cpu
