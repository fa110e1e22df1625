#include <algorithm>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/tile_grid.h"
#include "backends/cpu/tile_program.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kTileElements = 1 << 13;
// The rows of a transposing tile.
constexpr std::int64_t kTransposedRows = 64;
// An output of this size would leave the caches before anybody read it.
constexpr std::int64_t kStreamingBytes = 24 << 20;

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

class MapKernel final : public Kernel {
 public:
  MapKernel(const Map& map, const Operation& operation) {
    const Dims& shape = operation.outputs[0].shape;
    const int rank = static_cast<int>(shape.size());
    TileAxis column{rank - 1, std::min(shape.back(), kTileElements)};
    TileAxis row{transposed_axis(operation)};
    if (row.axis != kNoAxis) {
      column.size =
          std::min(column.size, kTileElements / std::min(shape[row.axis], kTransposedRows));
      column.size =
          column.size < shape.back() ? round_up<std::int64_t>(column.size, 64) : column.size;
    } else {
      row.axis = rank - 2;
    }
    // Tiny tiles cost more to find than to compute.
    constexpr std::int64_t kTinyTile = 64;
    if (rank > 2 && shape[row.axis] * column.size < kTinyTile) {
      row.axis = static_cast<int>(std::max_element(shape.begin(), shape.end() - 1) - shape.begin());
    }
    if (row.axis != kNoAxis)
      row.size = std::clamp<std::int64_t>(kTileElements / column.size, 1, shape[row.axis]);
    grid_ = TileGrid(operation, shape, 0, rank, row, column);

    std::vector<TileLayout> layouts;
    const auto add_layouts = [&](const auto& operands) {
      for (const Operand& operand : operands) {
        layouts.push_back({operand.dtype, stride_along(operand, row.axis), operand.strides.back()});
      }
    };
    add_layouts(operation.outputs);
    add_layouts(operation.inputs);
    program_ = TileProgram(map.program, layouts, row.size, column.size);

    const std::int64_t elements = element_count(shape);
    tiles_per_task_ = items_per_task(grid_.count(), elements * program_.cost());
    is_large_ = elements >= kStreamingBytes / itemsize(operation.outputs[0].dtype);
  }

  void launch(const Arguments& arguments) const override {
    // In place, the lines are in the cache already.
    const auto is_output = [&](const Buffer& input) {
      return input.address() == arguments.outputs[0].address();
    };
    const bool streaming = is_large_ && std::ranges::none_of(arguments.inputs, is_output);
    parallel_runs(grid_.count(), tiles_per_task_, [&](std::int64_t first, std::int64_t last) {
      TileRunner runner(program_, arguments.scalars, streaming);
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = grid_.locate(tile, addresses);
        runner.run(addresses.data(), place.rows, place.columns, place.position);
      }
    });
  }

 private:
  TileGrid grid_;
  TileProgram program_;
  std::int64_t tiles_per_task_;
  bool is_large_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Map& map, const Operation& operation) {
  return std::make_unique<MapKernel>(map, operation);
}

}  // namespace nk::cpu
