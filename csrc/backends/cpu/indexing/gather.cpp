#include "backends/cpu/indexing/positions.h"
#include "backends/cpu/indexing/row_shuffle.h"
#include "backends/cpu/indexing/transfer.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kGatherTileElements = 1 << 12;
// A last axis shorter than this does not repay a loop of its own.
constexpr std::int64_t kShortAxis = 16;

// Indices are read along one of a tile's two axes. Where they are the same all across the other,
// each moves a whole line of elements.
class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Gather& gather, const Operation& operation)
      : assign_(find_assignment(operation.outputs[0].dtype)),
        size_(itemsize(operation.outputs[0].dtype)),
        index_size_(itemsize(operation.inputs[1].dtype)) {
    const Operand& indices = operation.inputs[1];
    const Dims& shape = indices.shape;
    const int rank = static_cast<int>(shape.size());
    const TileAxis column{rank - 1, std::min(shape.back(), kGatherTileElements)};
    const TileAxis row{rank - 2, kGatherTileElements / column.size};
    grid_ = TileGrid(operation, shape, 0, rank, row, column);

    const bool shares_in_row = indices.strides.back() == 0;
    const bool shares_in_column = stride_along(indices, row.axis) == 0;
    const bool is_short = column.size < kShortAxis && rank > 1 && shape[row.axis] > column.size;
    along_rows_ = shares_in_row || (is_short && !shares_in_column);
    moves_lines_ = shares_in_row || (is_short && shares_in_column);
    const auto strides_of = [&](const Operand& operand) {
      const Strides strides{operand.strides.back(), stride_along(operand, row.axis)};
      return along_rows_ ? Strides{strides.across, strides.along} : strides;
    };
    output_ = strides_of(operation.outputs[0]);
    source_ = strides_of(operation.inputs[0]);
    indices_ = strides_of(indices);
    reader_ = PositionReader(indices.dtype, indices_.along, gather.fault_kind());
    addressing_ = {gather.extent, gather.labels ? 0 : gather.extent, gather.stride, source_.along};
    output_offsets_ = even_offsets(along_rows_ ? row.size : column.size, output_.along);
    if (moves_lines_ && !along_rows_ && gather.stride == 1 &&
        source_ == Strides{0, gather.extent} && output_ == Strides{1, column.size}) {
      shuffle_ = RowShuffle(gather.extent, column.size, size_);
    }
    if (rank == 1 && indices.dtype == DType::int64 && indices_.along == 1 && output_.along == 1 &&
        source_.along == 0 && gather.stride == 1) {
      look_up_ = find_lookup(operation.outputs[0].dtype);
    }
    runs_ = Runs(grid_.count(), element_count(shape) * (moves_lines_ ? 2 : 4));
  }

  void launch(const Arguments& arguments) const override {
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = grid_.locate(tile, addresses);
        gather_tile(addresses, along_rows_ ? place.rows : place.columns,
                    along_rows_ ? place.columns : place.rows);
      }
    });
  }

 private:
  struct Strides {
    std::int64_t along;
    std::int64_t across;

    bool operator==(const Strides&) const = default;
  };

  void gather_tile(const Addresses& addresses, std::int64_t length, std::int64_t lines) const {
    const std::int64_t width = moves_lines_ ? lines : 1;
    Offsets offsets;
    const std::int64_t found =
        look_up_ != nullptr
            ? look_up_(addresses[0], addresses[1], addressing_.extent, addresses[2], length)
            : 0;
    for (std::int64_t start = found; start < length; start += kBatch) {
      const std::int64_t count = std::min(kBatch, length - start);
      for (std::int64_t line = 0; line < lines; line += width) {
        if (line == 0 || indices_.across != 0) {
          reader_.read(offsets, addresses[2] + line * indices_.across * index_size_, start, count,
                       addressing_);
        }
        const std::int64_t done =
            shuffle_.is_usable() ? shuffle_.run(addresses[0], addresses[1], offsets, width) : 0;
        if (done == width) return;
        const auto start_of = [&](std::byte* data, Strides strides) {
          return data + (start * strides.along + (line + done) * strides.across) * size_;
        };
        assign_({start_of(addresses[0], output_), output_offsets_.data(), output_.across},
                {start_of(addresses[1], source_), offsets.data(), source_.across, true}, count,
                width - done);
      }
    }
  }

  TransferFunction assign_;
  // For a plain table, where it spares the list of offsets.
  LookupFunction look_up_ = nullptr;
  std::int64_t size_;
  std::int64_t index_size_;
  TileGrid grid_;
  bool along_rows_;
  bool moves_lines_;
  Strides output_;
  Strides source_;
  Strides indices_;
  PositionReader reader_;
  Addressing addressing_;
  RowShuffle shuffle_;
  std::vector<std::int64_t> output_offsets_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Gather& gather, const Operation& operation) {
  return std::make_unique<GatherKernel>(gather, operation);
}

}  // namespace nk::cpu
