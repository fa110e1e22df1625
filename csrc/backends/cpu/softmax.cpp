#include <algorithm>
#include <array>

#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "backends/cpu/tiles/tile_program.h"

namespace nk::cpu {
namespace {

// A line longer than this spans several tiles, and its exponentials are computed twice.
constexpr std::int64_t kLongestRow = 1 << 15;
constexpr std::int64_t kLongestColumn = 256;
// Tiles of whole lines fit the L1 cache if they can, and others the L2 cache.
constexpr std::int64_t kSmallTile = 1 << 12;
constexpr std::int64_t kLargeTile = 1 << 15;
constexpr std::int64_t kColumnPart = 32;
constexpr std::int64_t kNarrow = 8;
// The time that an element takes, in additions.
constexpr std::int64_t kCost = 4;

// output = value + beta * output, where input 0 is the value and input 1 the output.
Program store_program(DType dtype, bool accumulate) {
  const DType wide = compute_dtype(dtype);
  Program program;
  ValueId value = program.input(0, wide);
  if (accumulate) {
    const ValueId old = program.cast(program.input(1, dtype), wide);
    value = program.apply(ScalarOp::add, value,
                          program.apply(ScalarOp::multiply, program.scalar(1, wide), old));
  }
  program.outputs.push_back(program.cast(value, dtype));
  return program;
}

// A group is the lines of one tile, and a part is one tile's stretch of them.
class SoftmaxKernel final : public Kernel {
 public:
  SoftmaxKernel(const Softmax& softmax, const Operation& operation)
      : logarithm_(softmax.logarithm) {
    const Operand& input = operation.inputs[0];
    const Operand& output = operation.outputs[0];
    const int last = static_cast<int>(input.shape.size()) - 1;
    const std::int64_t length = input.shape[last];
    const std::int64_t width = input.shape[last - 1];
    const bool is_strided = std::abs(output.strides[last - 1]) < std::abs(output.strides[last]);
    const bool lines_are_columns = width >= kNarrow && (is_strided || length < kNarrow);

    TileAxis along{last, std::min(length, kLongestRow)};
    TileAxis across{last - 1};
    if (lines_are_columns) {
      along.size = length <= kLongestColumn ? length : std::max(kColumnPart, kSmallTile / width);
      along.size = std::min(along.size, length);
      const std::int64_t elements = length < kNarrow ? kSmallTile : kLargeTile;
      across.size = round_up(elements / along.size, kWidestVectorBytes);
    } else {
      if (along.size < length) along.size = kSmallTile;
      across.size = std::max<std::int64_t>(kSmallTile / along.size, 1);
    }
    across.size = lines_per_group_ = std::min(across.size, width);
    const TileAxis row = lines_are_columns ? along : across;
    const TileAxis column = lines_are_columns ? across : along;
    groups_ = TileGrid(operation, input.shape, 0, last, row, column);
    parts_ = TileGrid(operation, input.shape, last, last + 1, row, column);

    const DType wide = compute_dtype(input.dtype);
    functions_ = kernel_set().find_softmax(wide, lines_are_columns);
    itemsize_ = itemsize(wide);
    const TileLayout buffer{wide, column.size, 1};
    const TileLayout from{input.dtype, input.strides[row.axis], input.strides[column.axis]};
    const TileLayout to{output.dtype, output.strides[row.axis], output.strides[column.axis]};
    reads_directly_ = from.dtype == wide && from.column_stride == 1;
    writes_directly_ = to.dtype == wide && to.column_stride == 1 && !softmax.accumulate;
    input_stride_ = reads_directly_ ? from.row_stride : buffer.row_stride;
    output_stride_ = writes_directly_ ? to.row_stride : buffer.row_stride;
    if (!reads_directly_ || !writes_directly_) buffer_bytes_ = row.size * column.size * itemsize_;
    load_ = TileProgram(cast_program(input.dtype, wide), std::array{buffer, from}, row.size,
                        column.size);
    store_ = TileProgram(store_program(output.dtype, softmax.accumulate),
                         std::array{to, buffer, to}, row.size, column.size);

    const std::int64_t tiles = groups_.count() * parts_.count();
    runs_ = Runs(tiles, element_count(input.shape) * kCost);
    if (parts_.count() > 1) scratch_bytes.assign(2, tiles * lines_per_group_ * itemsize_);
  }

  void launch(const Arguments& arguments) const override {
    if (parts_.count() == 1) return run_pass(arguments, Pass::compute);
    run_pass(arguments, Pass::measure);
    const std::int64_t work = groups_.count() * parts_.count() * lines_per_group_ * kCost;
    const auto merge = [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t group = first; group < last; ++group) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = groups_.locate(group, addresses);
        functions_.merge(statistics(arguments, group, 0), place.rows * place.columns,
                         parts_.count(), lines_per_group_);
      }
    };
    Runs(groups_.count(), work).share_out(merge);
    run_pass(arguments, Pass::normalize);
  }

 private:
  enum class Pass : std::uint8_t { compute, measure, normalize };

  LineStatistics statistics(const Arguments& arguments, std::int64_t group,
                            std::int64_t part) const {
    const std::int64_t offset = (group * parts_.count() + part) * lines_per_group_ * itemsize_;
    return {arguments.scratch[0].address() + offset, arguments.scratch[1].address() + offset};
  }

  void run_pass(const Arguments& arguments, Pass pass) const {
    const auto run = [&](std::int64_t first, std::int64_t last) {
      const Workspace buffer(buffer_bytes_);
      for (std::int64_t tile = first; tile < last; ++tile) {
        const std::int64_t group = pass == Pass::compute ? tile : tile / parts_.count();
        run_tile(arguments, pass, group, tile - group * parts_.count(), buffer.data());
      }
    };
    runs_.share_out(run);
  }

  void run_tile(const Arguments& arguments, Pass pass, std::int64_t group, std::int64_t part,
                std::byte* buffer) const {
    Addresses addresses = addresses_of(arguments);
    const TilePlace lines = groups_.locate(group, addresses);
    const TilePlace stretch = parts_.locate(part, addresses);
    const SoftmaxTile tile{{writes_directly_ ? addresses[0] : buffer, output_stride_},
                           {reads_directly_ ? addresses[1] : buffer, input_stride_},
                           lines.rows * stretch.rows,
                           lines.columns * stretch.columns,
                           logarithm_,
                           arguments.scalars[0]};
    if (!reads_directly_) {
      TileRunner(load_, {}).run(std::array{buffer, addresses[1]}.data(), tile.rows, tile.columns);
    }
    switch (pass) {
      case Pass::compute: functions_.compute(tile); break;
      case Pass::measure: return functions_.measure(tile, statistics(arguments, group, part));
      case Pass::normalize: functions_.normalize(tile, statistics(arguments, group, 0));
    }
    if (!writes_directly_) {
      const std::array operands{addresses[0], buffer, addresses[0]};
      TileRunner(store_, arguments.scalars).run(operands.data(), tile.rows, tile.columns);
    }
  }

  bool logarithm_;
  bool reads_directly_;
  bool writes_directly_;
  TileGrid groups_;
  TileGrid parts_;
  SoftmaxFunctions functions_;
  TileProgram load_;
  TileProgram store_;
  std::int64_t itemsize_;
  std::int64_t lines_per_group_;
  std::int64_t input_stride_;
  std::int64_t output_stride_;
  std::int64_t buffer_bytes_ = 0;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Softmax& softmax, const Operation& operation) {
  return std::make_unique<SoftmaxKernel>(softmax, operation);
}

}  // namespace nk::cpu
