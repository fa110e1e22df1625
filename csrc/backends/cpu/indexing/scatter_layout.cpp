#include "backends/cpu/indexing/scatter_layout.h"

#include <cstdlib>

#include "backends/cpu/kernels.h"

namespace nk::cpu {

ScatterLayout::ScatterLayout(const Scatter& scatter, const Operation& operation) {
  const Operand& output = operation.outputs[0];
  const Operand& positions = operation.inputs[0];
  const Operand& values = operation.inputs[1];
  const int slice_rank = static_cast<int>(values.shape.size()) - 1;
  reader = PositionReader(positions.dtype, positions.strides[0]);
  position_bytes = positions.strides[0] == 1 ? itemsize(positions.dtype) : 0;
  count = positions.shape[0];
  indexed_shape = slice(output.shape, slice_rank, output.shape.size());
  indexed_strides = slice(output.strides, slice_rank, output.shape.size());
  extent = element_count(indexed_shape);
  slice_size = output.size() / extent;
  value_stride = values.strides.back();
  value_offsets = even_offsets(count, value_stride);
  item_bytes = itemsize(output.dtype);
  combiner = find_combiner(scatter.combine, output.dtype, positions.dtype);
  needs_bins = scatter.combine == Scatter::Combine::add && is_float(output.dtype) &&
               !scatter.distinct && count > kShortSum;

  // Rows run along the last slice axis if the output does, or if there are too few positions to
  // repay a tile for each element of the slice.
  constexpr std::int64_t kFewPositions = 32;
  constexpr std::int64_t kWidestRow = 4096;
  constexpr std::int64_t kWidestStridedRow = 256;
  const int axis = slice_rank - 1;
  const std::int64_t step = std::abs(output.strides[axis]);
  const bool is_inner = std::ranges::any_of(
      indexed_strides, [&](std::int64_t stride) { return stride == 0 || step < std::abs(stride); });
  if (is_inner || count < kFewPositions) {
    width = std::min(output.shape[axis], is_inner ? kWidestRow : kWidestStridedRow);
    output_step = output.strides[axis];
    value_step = values.strides[axis];
  }
  // The positions do not follow the grid.
  Operation walked = operation;
  walked.inputs[0].strides = {0};
  tiles = TileGrid(walked, output.shape, 0, slice_rank, {}, {axis, width});
}

void ScatterLayout::to_offsets(Offsets& places, std::int64_t size) const {
  const std::int64_t length = indexed_shape.back();
  const std::int64_t step = indexed_strides.back();
  // Of the last place's line. A mask's next place is seldom in another, which spares the divisions.
  std::int64_t first_place = 0;
  std::int64_t first_offset = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (static_cast<std::uint64_t>(places[i] - first_place) >= static_cast<std::uint64_t>(length)) {
      std::int64_t rest = places[i] / length;
      first_place = rest * length;
      first_offset = 0;
      for (std::size_t axis = indexed_shape.size() - 2; axis > 0; --axis) {
        first_offset += rest % indexed_shape[axis] * indexed_strides[axis];
        rest /= indexed_shape[axis];
      }
      first_offset += rest * indexed_strides[0];
    }
    places[i] = first_offset + (places[i] - first_place) * step;
  }
}

std::unique_ptr<Kernel> prepare_kernel(const Scatter& scatter, const Operation& operation) {
  ScatterLayout layout(scatter, operation);
  // Each bin must be cleared and merged. Exact results gain only threads from that, and a pass.
  constexpr std::int64_t kPositionsPerBin = 2;
  // Where bins are adjacent as the places are, both steps are cheaper than a census of the places,
  // unless the bins are compensated.
  const bool is_dense =
      layout.item_bytes == 4 && layout.width == 1 && layout.indexed_strides == Dims{1};
  constexpr std::int64_t kPositionsPerExactBin = 8;
  constexpr std::int64_t kFewestExactPositions = 4096;
  const bool repays_bins = layout.needs_bins
                               ? layout.count / (is_dense ? 1 : kPositionsPerBin) >= layout.extent
                               : layout.count / kPositionsPerExactBin >= layout.extent &&
                                     layout.count >= kFewestExactPositions;
  if (repays_bins && layout.combiner.collect != nullptr && layout.tiles.count() == 1)
    return make_binned_scatter(std::move(layout));
  return make_direct_scatter(std::move(layout), scatter.distinct);
}

}  // namespace nk::cpu
