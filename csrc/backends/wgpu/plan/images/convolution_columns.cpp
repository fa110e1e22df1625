#include "backends/wgpu/plan/images/convolution_columns.h"

#include <algorithm>
#include <optional>

#include "backends/wgpu/plan/images/image_fold.h"
#include "backends/wgpu/plan/products/gemm.h"

namespace nk::wgpu {
namespace {

constexpr std::int64_t kFewChannels = 16;
// Each term that passes through memory must stand for this many multiplications.
constexpr std::int64_t kFewestFilters = 16;
// Tiles do better there, because each phase of the stride stores whole runs of channels.
constexpr std::int64_t kFewestFiltersChannelsLast = 256;
// Less work does not pay for the further steps.
constexpr double kFewestMultiplies = 1 << 22;
// With fewer pixels, a product for each image would leave too much of its last tiles empty.
constexpr std::int64_t kFewestPixelsInBatch = 512;
// A run is at least one image, whose terms must not take more than this.
constexpr std::size_t kMostImageBytes = 512 << 20;

std::int64_t taps_of(const View& w) { return w.shape[1] * w.shape[2] * w.shape[3]; }
std::int64_t pixels_of(const View& view) { return view.shape[2] * view.shape[3]; }

bool has_runs_of_channels(const View& dx) {
  return is_channels_last(dx) && dx.shape[1] > kFewChannels;
}

// How many images' terms fit in `bytes`.
std::int64_t images_in(std::size_t bytes, const View& w, const View& dy) {
  return static_cast<std::int64_t>(bytes) / itemsize(compute_dtype(dy.dtype)) / taps_of(w) /
         pixels_of(dy);
}

// The one stride that walks these axes, fastest first, if there is one.
std::optional<std::int64_t> even_stride(const View& view, const Dims& axes) {
  std::int64_t stride = 0;
  std::int64_t walked = 1;
  for (const std::int64_t axis : axes) {
    if (walked == 1) stride = view.strides[axis];
    if (view.shape[axis] > 1 && view.strides[axis] != walked * stride) return std::nullopt;
    walked *= view.shape[axis];
  }
  return stride;
}

// Channels by pixels: a matrix for each image if `batched`, else one for all.
View as_matrices(View view, bool batched) {
  const std::int64_t images = view.shape[0];
  const std::int64_t step = even_stride(view, batched ? Dims{3, 2} : Dims{3, 2, 0}).value_or(0);
  view.strides = {batched ? view.strides[0] : 0, view.strides[1], step};
  view.shape = {batched ? images : 1, view.shape[1], pixels_of(view) * (batched ? 1 : images)};
  return view;
}

View some_images(View view, std::int64_t first, std::int64_t count) {
  view = narrowed(view, 0, first, count);
  if (count == 1) view.strides[0] = 0;
  return view;
}

}  // namespace

bool prefers_columns(const Plan& plan, const Convolution& convolution, const Views& operands) {
  const Window& window = convolution.window;
  if (convolution.pass != Convolution::Pass::backward_data || convolution.groups != 1 ||
      window.dilation != Pair{1, 1}) {
    return false;
  }
  const auto [dx, w, dy] = gpu::name_operands(convolution.pass, operands);
  const bool is_narrow = w.shape[1] <= kFewChannels && plane(w) != Pair{1, 1};
  const std::int64_t fewest_filters =
      has_runs_of_channels(dx) ? kFewestFiltersChannelsLast : kFewestFilters;
  const double multiplies =
      static_cast<double>(element_count(dy.shape)) * static_cast<double>(taps_of(w));
  return (is_narrow || window.stride != Pair{1, 1}) && w.shape[0] >= fewest_filters &&
         multiplies >= kFewestMultiplies && fits_a_block(plan, w) && fits_a_block(plan, dy) &&
         images_in(std::min(kMostImageBytes, plan.runtime.largest_block()), w, dy) > 0;
}

void add_columns(Plan& plan, const Convolution& convolution, const Views& operands,
                 const Destination& destination) {
  const View& dx = destination.output;
  const View& w = operands[2];
  View dy = operands[1];
  const bool is_one_matrix = even_stride(dy, {3, 2, 0}).has_value();
  const bool batched =
      !is_one_matrix && pixels_of(dy) >= kFewestPixelsInBatch && even_stride(dy, {3, 2});
  if (!is_one_matrix && !batched) dy = dense_copy(plan, dy, {1, 0, 2, 3});

  // The terms lie as the fold's threads take them.
  const bool channels_last = has_runs_of_channels(dx);
  const Dims order = channels_last ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3};
  View taps = dense_copy(plan, w, channels_last ? Dims{2, 3, 1, 0} : Dims{1, 2, 3, 0});
  taps.strides = {0, w.shape[0], 1};

  const std::int64_t images = dy.shape[0];
  const std::int64_t room = std::max<std::int64_t>(images_in(most_staged_bytes(plan), w, dy), 1);
  const std::int64_t run = ceil_div(images, ceil_div(images, room));
  View block =
      plan.add_scratch(compute_dtype(dy.dtype), {run, taps_of(w), dy.shape[2], dy.shape[3]});
  block.strides = dense_strides(block.shape, channels_last ? order : Dims{1, 0, 2, 3});

  const Window& window = convolution.window;
  const Dims terms{1, ceil_div(w.shape[2], window.stride[0]),
                   ceil_div(w.shape[3], window.stride[1])};
  for (std::int64_t first = 0; first < images; first += run) {
    const std::int64_t count = std::min(run, images - first);
    const View columns = some_images(block, 0, count);
    taps.shape = {batched ? count : 1, taps_of(w), w.shape[0]};
    add_product(plan, {as_matrices(columns, batched)}, taps,
                as_matrices(some_images(dy, first, count), batched));

    const Destination part{some_images(dx, first, count)};
    const ImageFold fold{part.output.shape, order, terms};
    fold.add_sums(plan, part, [&](Shader& shader) {
      read_tensor(shader, "columns", columns);
      declare_pair(shader, "stride", window.stride, fold.is_large());
      declare_pair(shader, "filter_size", plane(w), fold.is_large());
      declare_pair(shader, "padding", window.padding);
      declare_pair(shader, "result_size", plane(dy));
      shader.parameter("channels", dx.shape[1]);
      shader.include("images/convolution_columns.wgsl", {{"channels_last", digits(channels_last)}});
    });
  }
}

}  // namespace nk::wgpu
