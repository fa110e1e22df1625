#include <array>
#include <cstring>
#include <numeric>

#include "backends/cpu/indexing/routines.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/tiles/tile_grid.h"

// A long mask is cut into parts. One pass counts each, which gives it a range of the output, and a
// second fills those ranges.

namespace nk::cpu {
namespace {

constexpr std::int64_t kCompactTileElements = 1 << 13;
constexpr std::int64_t kMostCompactParts = 256;

class CompactKernel final : public Kernel {
 public:
  explicit CompactKernel(const Operation& operation)
      : routines_(*kernel_set().indexing),
        length_(operation.outputs[0].shape[0]),
        size_(itemsize(operation.outputs[0].dtype)),
        compress_(operation.inputs.size() == 1
                      ? routines_.compress_positions
                      : routines_.find_compress(operation.outputs[0].dtype)) {
    const Dims& shape = operation.inputs[0].shape;
    const int rank = static_cast<int>(shape.size());
    const TileAxis column{rank - 1, std::min(shape.back(), kCompactTileElements)};
    const TileAxis row{rank - 2, rank > 1 ? kCompactTileElements / column.size : 1};
    // The output does not follow the grid.
    Operation walked = operation;
    walked.outputs[0].strides = {0};
    grid_ = TileGrid(walked, shape, 0, rank, row, column);
    for (const Operand& input : operation.inputs) {
      Input layout{stride_along(input, row.axis), input.strides.back()};
      if (layout.column_stride != 1 || (row.size > 1 && layout.row_stride != column.size)) {
        layout.pack = kernel_set().find_copy(input.dtype);
        layout.buffer = std::exchange(
            buffer_bytes_,
            buffer_bytes_ + round_up(row.size * column.size * itemsize(input.dtype), kCacheLine));
      }
      inputs_.push_back(layout);
    }
    // A mask's false stretches cost little.
    grains_ = (element_count(shape) / 8 + length_) / kTaskElements;
    tiles_per_part_ =
        ceil_div(grid_.count(), std::clamp<std::int64_t>(grains_ / 2, 1, kMostCompactParts));
  }

  void launch(const Arguments& arguments) const override {
    const ThreadChoice choice(static_cast<double>(grains_));
    const std::int64_t parts = ceil_div(grid_.count(), tiles_per_part_);
    if (parts == 1 || choice.is_alone() || num_threads() == 1)
      return fill(arguments, 0, grid_.count(), 0, length_);

    const auto first_tile = [&](std::int64_t part) {
      return std::min(part * tiles_per_part_, grid_.count());
    };
    std::array<std::int64_t, kMostCompactParts + 1> starts{};
    parallel_for(parts - 1, [&](std::int64_t part) {
      std::int64_t count = 0;
      for_each_run(
          arguments, first_tile(part), first_tile(part + 1), false,
          [&](const MaskedRun& run) { count += routines_.count_true(run.mask, run.count); });
      starts[part + 1] = count;
    });
    std::partial_sum(starts.begin(), starts.begin() + parts, starts.begin());
    starts[parts] = length_;
    parallel_for(parts, [&](std::int64_t part) {
      fill(arguments, first_tile(part), first_tile(part + 1), std::min(starts[part], length_),
           std::min(starts[part + 1], length_));
    });
  }

 private:
  struct Input {
    std::int64_t row_stride;
    std::int64_t column_stride;
    // For tiles whose elements are not adjacent, with the place of their copy in the workspace.
    CopyFunction pack = nullptr;
    std::int64_t buffer = 0;
  };

  template <class Body>
  void for_each_run(const Arguments& arguments, std::int64_t first, std::int64_t last,
                    bool reads_values, const Body& body) const {
    const Workspace workspace(buffer_bytes_);
    for (std::int64_t tile = first; tile < last; ++tile) {
      Addresses addresses = addresses_of(arguments);
      const TilePlace place = grid_.locate(tile, addresses);
      const auto adjacent = [&](std::size_t i) {
        const Input& input = inputs_[i];
        if (input.pack == nullptr) return addresses[1 + i];
        std::byte* const buffer = workspace.data() + input.buffer;
        input.pack({buffer, place.columns},
                   {addresses[1 + i], input.row_stride, input.column_stride}, place.rows,
                   place.columns);
        return buffer;
      };
      body(MaskedRun{reinterpret_cast<const std::uint8_t*>(adjacent(0)),
                     reads_values ? adjacent(1) : nullptr, place.rows * place.columns,
                     place.position});
    }
  }

  // Writes all of [start, end) of the output and nothing else, whatever the mask now holds.
  void fill(const Arguments& arguments, std::int64_t first, std::int64_t last, std::int64_t start,
            std::int64_t end) const {
    if (start == end) return;
    std::byte* const output = arguments.outputs[0].address();
    for_each_run(arguments, first, last, inputs_.size() == 2, [&](const MaskedRun& run) {
      start += compress_(output + start * size_, end - start, run);
    });
    std::memset(output + start * size_, 0, (end - start) * size_);
  }

  const IndexingRoutines& routines_;
  std::int64_t length_;
  std::int64_t size_;
  CompressFunction compress_;
  TileGrid grid_;
  SmallVector<Input, 2> inputs_;
  std::int64_t buffer_bytes_ = 0;
  std::int64_t grains_;
  std::int64_t tiles_per_part_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Compact&, const Operation& operation) {
  return std::make_unique<CompactKernel>(operation);
}

}  // namespace nk::cpu
