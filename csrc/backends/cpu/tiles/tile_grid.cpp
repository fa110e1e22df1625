#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {

TileGrid::TileGrid(const Operation& operation, const Dims& shape, int first, int last, TileAxis row,
                   TileAxis column) {
  std::int64_t position_stride = 1;
  for (int index = last - 1; index >= first; --index) {
    Axis axis{.extent = shape[index], .tile_size = 1, .position_stride = position_stride};
    position_stride *= axis.extent;
    if (index == row.axis || index == column.axis) {
      axis.tile_size = std::min(axis.extent, index == row.axis ? row.size : column.size);
      axis.size = index == row.axis ? &TilePlace::rows : &TilePlace::columns;
      whole_.*axis.size = axis.tile_size;
    }
    axis.tiles = ceil_div(axis.extent, axis.tile_size);
    if (axis.tiles == 1) continue;
    const auto add_strides = [&](const auto& operands) {
      for (const Operand& operand : operands) {
        axis.bytes.push_back(stride_along(operand, index) * itemsize(operand.dtype));
      }
    };
    add_strides(operation.outputs);
    add_strides(operation.inputs);
    count_ *= axis.tiles;
    cut_axes_.push_back(std::move(axis));
  }
}

}  // namespace nk::cpu
