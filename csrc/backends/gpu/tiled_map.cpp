#include "backends/gpu/tiled_map.h"

#include <cstdlib>

namespace nk::gpu {

std::optional<std::size_t> transposed_axis(const View& input, const TilingRule& rule) {
  const std::size_t last = input.shape.size() - 1;
  if (input.shape[last] < rule.shortest_side) return std::nullopt;
  std::size_t densest = last;
  for (std::size_t axis = 0; axis < last; ++axis) {
    const std::int64_t stride = std::abs(input.strides[axis]);
    if (input.shape[axis] >= rule.shortest_side && stride != 0 && stride <= rule.longest_stride &&
        stride < std::abs(input.strides[densest])) {
      densest = axis;
    }
  }
  return densest == last ? std::nullopt : std::optional(densest);
}

std::optional<std::size_t> transposed_axis(std::span<const View> inputs, const TilingRule& rule) {
  for (const View& input : inputs) {
    if (const auto axis = transposed_axis(input, rule)) return axis;
  }
  return std::nullopt;
}

Dims tile_counts(Dims shape, std::size_t row_axis, std::int64_t rows, std::int64_t columns) {
  shape[row_axis] = ceil_div(shape[row_axis], rows);
  shape.back() = ceil_div(shape.back(), columns);
  return shape;
}

}  // namespace nk::gpu
