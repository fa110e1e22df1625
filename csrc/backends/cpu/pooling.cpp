#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/tiles/tile_grid.h"
#include "backends/cpu/tiles/tile_program.h"
#include "core/dtype_visit.h"

// Vectors run across channels. An operand whose channels are not adjacent, or which has 16 bits,
// goes through a buffer, a band of rows at a time. The commonest gradient of a max pool has loops
// that run along the rows of one plane instead. No result depends on how the work is cut.
namespace nk::cpu {
namespace {

// The bands of one item stay in the L2 cache.
constexpr std::int64_t kBandBytes = 64 << 10;
// A plane's stay in the L1 cache.
constexpr std::int64_t kPlaneBandBytes = 16 << 10;
// Of one pixel, where the channels are adjacent.
constexpr std::int64_t kMostChannelBytes = 1 << 10;
constexpr std::int64_t kSmallPlane = 256;
// Along shorter rows, vectors do worse than across the channels.
constexpr std::int64_t kLongPooledRow = 28;

struct Rows {
  std::int64_t first;
  std::int64_t end;
};

// Where the planes of every operand are evenly spaced, the batch becomes more channels.
Operation with_batch_as_channels(Operation operation) {
  std::vector<Operand*> operands{&operation.outputs[0]};
  for (Operand& input : operation.inputs) operands.push_back(&input);
  const auto is_even = [](const Operand* x) {
    return x->shape[1] == 1 || x->strides[0] == x->shape[1] * x->strides[1];
  };
  if (!std::ranges::all_of(operands, is_even)) return operation;
  for (Operand* x : operands) {
    if (x->shape[1] == 1) x->strides[1] = x->strides[0];
    x->shape[1] *= std::exchange(x->shape[0], 1);
  }
  return operation;
}

bool has_adjacent_channels(const Operand& x) { return x.strides[1] == 1 || x.shape[1] == 1; }

bool has_long_adjacent_rows(const Operation& operation) {
  const Operand& output = operation.outputs[0];
  const auto is_adjacent = [](const Operand& x) { return x.strides[3] == 1; };
  return output.dtype == compute_dtype(output.dtype) && output.shape[3] >= kLongPooledRow &&
         is_adjacent(output) && std::ranges::all_of(operation.inputs, is_adjacent);
}

// Gives the loops bands of an operand.
class Stage {
 public:
  Stage(const Operand& operand, bool is_output, std::int64_t channels, std::int64_t rows)
      : operand_(operand), is_output_(is_output), channels_(channels) {
    const DType wide = compute_dtype(operand.dtype);
    if (operand.dtype == wide && (channels == 1 || has_adjacent_channels(operand))) return;
    const std::int64_t width = operand.shape[3];
    const Dims& strides = operand.strides;
    rows = std::min(rows, operand.shape[2]);
    buffer_bytes_ = rows * width * channels * itemsize(wide);
    const std::int64_t pixel_stride = strides[width == 1 ? 2 : 3];
    rows_continue_ = strides[2] == width * pixel_stride;
    std::array layouts{TileLayout{wide, channels, 1},
                       TileLayout{operand.dtype, pixel_stride, strides[1]}};
    if (is_output) std::swap(layouts[0], layouts[1]);
    copy_ = TileProgram(cast_program(layouts[1].dtype, layouts[0].dtype), layouts,
                        rows_continue_ ? rows * width : width, channels);
  }

  std::int64_t buffer_bytes() const { return round_up(buffer_bytes_, kWidestVectorBytes); }

  ImageBand in_place(std::byte* data, std::int64_t image, std::int64_t channel, Rows rows) const {
    const Dims& strides = operand_.strides;
    const std::int64_t offset = image * strides[0] + channel * strides[1] + rows.first * strides[2];
    return {data + offset * itemsize(operand_.dtype), strides[2], strides[3], rows.first, rows.end};
  }

  // What the loops see of `band`.
  ImageBand staged(const ImageBand& band, std::byte* buffer) const {
    if (buffer_bytes_ == 0) return band;
    return {buffer, operand_.shape[3] * channels_, channels_, band.first_row, band.end_row};
  }

  // Between a band and its buffer, toward the buffer for an input.
  void transfer(const ImageBand& band, std::byte* buffer, std::int64_t channels) const {
    if (buffer_bytes_ == 0) return;
    TileRunner runner(copy_, {});
    const std::int64_t rows = band.end_row - band.first_row;
    const std::int64_t run = rows_continue_ ? rows : 1;
    const std::int64_t width = operand_.shape[3];
    const std::int64_t row_bytes = width * channels_ * itemsize(compute_dtype(operand_.dtype));
    for (std::int64_t row = 0; row < rows; row += run) {
      std::array addresses{buffer + row * row_bytes,
                           band.data + row * band.row_stride * itemsize(operand_.dtype)};
      if (is_output_) std::swap(addresses[0], addresses[1]);
      runner.run(addresses.data(), run * width, channels);
    }
  }

 private:
  Operand operand_;
  bool is_output_;
  std::int64_t channels_;
  std::int64_t buffer_bytes_ = 0;
  bool rows_continue_ = false;
  TileProgram copy_;
};

// An item is a band of the output's rows, in a group of one image's channels.
class PoolingKernel final : public Kernel {
 public:
  PoolingKernel(const Pooling& pooling, const Operation& operation)
      : pooling_(pooling),
        image_((pooling.backward ? operation.outputs[0] : operation.inputs[0]).shape),
        pooled_((pooling.backward ? operation.inputs[0] : operation.outputs[0]).shape) {
    const Operand& output = operation.outputs[0];
    const DType wide = compute_dtype(output.dtype);
    const PoolingFunction by_plane = has_long_adjacent_rows(operation)
                                         ? kernel_set().find_plane_pooling(pooling, wide)
                                         : nullptr;
    function_ = by_plane != nullptr ? by_plane : kernel_set().find_pooling(pooling, wide);
    const bool is_adjacent = std::ranges::all_of(operation.inputs, has_adjacent_channels) &&
                             has_adjacent_channels(output);
    // Small planes are staged several cache lines of channels at a time.
    const std::int64_t lines =
        std::clamp<std::int64_t>(kSmallPlane / (image_[2] * image_[3]), 1, 4);
    const std::int64_t bytes = is_adjacent ? kMostChannelBytes : lines * kWidestVectorBytes;
    channels_ = by_plane != nullptr ? 1 : std::min(image_[1], bytes / itemsize(wide));
    groups_ = ceil_div(image_[1], channels_);

    // Neighbouring bands both read the rows where windows overlap, which must be a small share.
    const std::int64_t size = pooling.size[0];
    const std::int64_t stride = pooling.window.stride[0];
    const std::int64_t band_bytes = by_plane != nullptr ? kPlaneBandBytes : kBandBytes;
    const std::int64_t image_rows =
        std::max(band_bytes / (image_[3] * channels_ * itemsize(wide)), 8 * (size - stride));
    const std::int64_t steps = std::clamp<std::int64_t>(image_rows / stride, 1, pooled_[2]);
    output_rows_ = output.shape[2];
    band_rows_ = pooling.backward ? steps * stride : steps;
    if (pooled_[2] == 1) band_rows_ = output_rows_;
    bands_ = ceil_div(output_rows_, band_rows_);

    const std::int64_t pooled_rows =
        pooling.backward ? ceil_div(band_rows_ + size - 1, stride) : steps;
    const std::int64_t read_rows = (pooled_rows - 1) * stride + size;
    stages_.emplace_back(output, true, channels_, band_rows_);
    for (const Operand& input : operation.inputs) {
      stages_.emplace_back(input, false, channels_,
                           is_pooled(stages_.size()) ? pooled_rows : read_rows);
    }
    for (const Stage& stage : stages_) buffer_bytes_ += stage.buffer_bytes();
    const std::int64_t reads = std::min(ceil_div(size, stride), pooled_[2]);
    runs_ = Runs(image_[0] * groups_ * bands_, element_count(image_) * reads);
  }

  void launch(const Arguments& arguments) const override {
    const Addresses addresses = addresses_of(arguments);
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      const Workspace buffers(buffer_bytes_);
      for (std::int64_t item = first; item < last; ++item) run(addresses, buffers.data(), item);
    });
  }

 private:
  bool is_pooled(std::size_t operand) const { return operand == (pooling_.backward ? 1 : 0); }

  // The windows that reach some of the image's rows.
  Rows windows_over(Rows rows) const {
    const std::int64_t stride = pooling_.window.stride[0];
    const std::int64_t padding = pooling_.window.padding[0];
    const std::int64_t lowest =
        std::max<std::int64_t>(rows.first + padding - pooling_.size[0] + 1, 0);
    const std::int64_t end = std::min(ceil_div(rows.end + padding, stride), pooled_[2]);
    return {std::min(ceil_div(lowest, stride), end), end};
  }

  Rows rows_under(Rows windows) const {
    const auto start = [&](std::int64_t window) {
      return window * pooling_.window.stride[0] - pooling_.window.padding[0];
    };
    return {std::max<std::int64_t>(start(windows.first), 0),
            std::min(start(windows.end - 1) + pooling_.size[0], image_[2])};
  }

  void run(const Addresses& addresses, std::byte* buffers, std::int64_t item) const {
    const std::int64_t first_row = item % bands_ * band_rows_;
    const std::int64_t channel = item / bands_ % groups_ * channels_;
    const std::int64_t image = item / bands_ / groups_;
    const Rows written{first_row, std::min(first_row + band_rows_, output_rows_)};
    const Rows windows = pooling_.backward ? windows_over(written) : written;

    PoolingBands bands{.image_size = {image_[2], image_[3]},
                       .pooled_width = pooled_[3],
                       .channels = std::min(channels_, image_[1] - channel)};
    const ImageBand output = stages_[0].in_place(addresses[0], image, channel, written);
    (pooling_.backward ? bands.gradient : bands.pooled) = stages_[0].staged(output, buffers);
    std::byte* buffer = buffers;
    for (std::size_t i = 1; i < stages_.size() && windows.first < windows.end; ++i) {
      buffer += stages_[i - 1].buffer_bytes();
      const ImageBand input = stages_[i].in_place(addresses[i], image, channel,
                                                  is_pooled(i) ? windows : rows_under(windows));
      stages_[i].transfer(input, buffer, bands.channels);
      (is_pooled(i) ? bands.pooled : bands.image) = stages_[i].staged(input, buffer);
    }
    function_(pooling_, bands);
    stages_[0].transfer(output, buffers, bands.channels);
  }

  Pooling pooling_;
  // The shapes of x and y.
  Dims image_;
  Dims pooled_;
  PoolingFunction function_;
  // One for each operand.
  std::vector<Stage> stages_;
  std::int64_t buffer_bytes_ = 0;
  // In a group.
  std::int64_t channels_;
  std::int64_t groups_;
  std::int64_t output_rows_;
  std::int64_t band_rows_;
  std::int64_t bands_;
  Runs runs_;
};

// An average over each whole image, which is a reduction.
class GlobalAverageKernel final : public Kernel {
 public:
  explicit GlobalAverageKernel(Operation operation) {
    const Operand& x = operation.inputs[0];
    const DType wide = compute_dtype(x.dtype);
    const std::int64_t count = x.shape[2] * x.shape[3];
    divisor_ = float_bits(wide, static_cast<double>(count));
    Program finish;
    const ValueId sum = finish.input(0, wide);
    const ValueId mean = finish.apply(ScalarOp::divide, sum, finish.scalar(0, wide));
    finish.outputs.push_back(finish.cast(mean, x.dtype));
    operation.kind = Reduce{Reduction::sum, cast_program(x.dtype, wide), finish};
    Operand& y = operation.outputs[0];
    y.shape = select(y.shape, {0, 1});
    y.strides = select(y.strides, {0, 1});
    operation = normalize(std::move(operation));
    reduce_ = prepare_kernel(std::get<Reduce>(operation.kind), operation);
    scratch_bytes = reduce_->scratch_bytes;
  }

  void launch(const Arguments& arguments) const override {
    reduce_->launch({arguments.outputs, arguments.inputs, {&divisor_, 1}, arguments.scratch});
  }

 private:
  ScalarBits divisor_;
  std::unique_ptr<Kernel> reduce_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Pooling& pooling, const Operation& operation) {
  const Dims& image = operation.inputs[0].shape;
  const Dims& pooled = operation.outputs[0].shape;
  if (pooling.mode != Pooling::Mode::max && !pooling.backward && pooled[2] * pooled[3] == 1 &&
      pooling.size == Pair{image[2], image[3]} && pooling.window.padding == Pair{}) {
    return std::make_unique<GlobalAverageKernel>(operation);
  }
  return std::make_unique<PoolingKernel>(pooling, with_batch_as_channels(operation));
}

}  // namespace nk::cpu
