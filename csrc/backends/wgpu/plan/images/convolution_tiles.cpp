#include "backends/wgpu/plan/images/convolution_tiles.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/support/text.h"

namespace nk::wgpu {
namespace {

using Pass = Convolution::Pass;

// Each weight must serve this many pixels to pay for its copy.
constexpr std::int64_t kFewestPixelsToRepack = 256;

// An operand as one group's matrix.
struct Matrix {
  std::string name;
  // With the extents of one group.
  View view;
  std::int64_t group_stride;
  // For each matrix axis, the view's axes that it walks, fastest first. Those whose places are
  // skipped or checked are left out, with all slower ones.
  std::array<Dims, 2> walks;
  // The matrix axis along which elements lie closest.
  std::size_t fast_axis;

  // Whether each four neighbours along `axis` are an aligned vector.
  bool packs(std::size_t axis) const {
    Dims others = view.strides;
    std::int64_t run = 1;
    for (const std::int64_t walked : walks[axis]) {
      if (view.shape[walked] > 1 && view.strides[walked] != run) break;
      run *= view.shape[walked];
      others[walked] = 0;
    }
    others.push_back(group_stride);
    return view.aligned && run % 4 == 0 &&
           std::ranges::all_of(others, [](std::int64_t stride) { return stride % 4 == 0; });
  }

  // Returns the lanes that one access can cover.
  std::int64_t declare(Shader& shader, std::size_t axis) const {
    declare_tensor(shader, name, view);
    shader.parameter(name + "_group_stride", group_stride);
    return declare_quads(shader, name, view.dtype, axis, packs(axis));
  }
};

// The three matrices, and how pixels and taps move over them.
struct Layout {
  Layout(const Convolution& convolution, const Views& operands, const View& output);

  std::int64_t channels() const { return result.view.shape[1]; }
  std::int64_t pixel_count() const { return result.view.shape[0] * pixels[0] * pixels[1]; }
  void declare(Shader& shader) const;

  Window window;
  bool backward_data;
  bool phased;
  bool channels_last;
  Matrix image, weights, result;
  Pair phases{1, 1};
  Pair tap_step{1, 1};
  // Of one phase, at most.
  Pair pixels;
  std::int64_t taps;
};

Matrix one_group(std::string name, View view, std::size_t axis, std::int64_t groups) {
  view.shape[axis] /= groups;
  const std::int64_t group_stride = groups > 1 ? view.shape[axis] * view.strides[axis] : 0;
  return {std::move(name), std::move(view), group_stride, {}, 0};
}

Layout::Layout(const Convolution& convolution, const Views& operands, const View& output)
    : window(convolution.window),
      backward_data(convolution.pass == Pass::backward_data),
      phased(backward_data && window.stride != Pair{1, 1}) {
  const bool backward_filter = convolution.pass == Pass::backward_filter;
  const std::int64_t groups = convolution.groups;
  image = one_group("image", operands[backward_filter ? 2 : 1], 1, groups);
  weights = one_group("weights", backward_filter ? output : operands[2], 0, groups);
  result = one_group("result", backward_filter ? operands[1] : output, 1, groups);
  if (backward_data) {
    std::swap(weights.view.shape[0], weights.view.shape[1]);
    std::swap(weights.view.strides[0], weights.view.strides[1]);
  }

  pixels = plane(result.view);
  taps = weights.view.shape[1];
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (phased) {
      const std::int64_t stride = window.stride[axis];
      phases[axis] = std::min(stride, pixels[axis]);
      pixels[axis] = ceil_div(pixels[axis], stride);
      tap_step[axis] = stride / std::gcd(stride, window.dilation[axis]);
    }
    taps *= ceil_div(plane(weights.view)[axis], tap_step[axis]);
  }

  channels_last = is_channels_last(image.view);
  const bool pointwise = plane(weights.view) == Pair{1, 1} && window.stride == Pair{1, 1} &&
                         window.padding == Pair{0, 0};
  const Dims every_pixel{3, 2, 0};
  const Dims first_taps = channels_last ? Dims{1} : Dims{};
  const Dims every_tap = channels_last ? Dims{1, 3, 2} : Dims{3, 2, 1};
  image.walks = {pointwise ? every_pixel : Dims{}, first_taps};
  image.fast_axis = channels_last ? 1 : 0;
  weights.walks = {Dims{0}, phased ? first_taps : every_tap};
  weights.fast_axis = fastest_axis(weights.view) == 0 ? 0 : 1;
  result.walks = {Dims{1}, phased ? Dims{} : every_pixel};
  result.fast_axis = is_channels_last(result.view) ? 0 : 1;
}

// The number below `modulus` whose product with `value` leaves 1. They have no common factor.
std::int64_t modular_inverse(std::int64_t value, std::int64_t modulus) {
  std::int64_t inverse = 0;
  while ((inverse * value - 1) % modulus != 0) ++inverse;
  return inverse;
}

void Layout::declare(Shader& shader) const {
  Pair origin, image_tap_step, inverse_dilation;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t common_factor = phased ? window.stride[axis] / tap_step[axis] : 1;
    const std::int64_t dilation = window.dilation[axis] / common_factor;
    origin[axis] = backward_data ? window.padding[axis] : -window.padding[axis];
    image_tap_step[axis] = backward_data ? -dilation : dilation;
    inverse_dilation[axis] = modular_inverse(dilation, tap_step[axis]);
  }
  shader.parameter("channels", channels());
  shader.parameter("pixels", pixel_count());
  shader.parameter("tap_channels", weights.view.shape[1]);
  declare_pair(shader, "pixels", pixels);
  declare_pair(shader, "image_size", plane(image.view));
  declare_pair(shader, "filter_size", plane(weights.view));
  declare_pair(shader, "pixel_step", backward_data ? Pair{1, 1} : window.stride);
  declare_pair(shader, "image_tap_step", image_tap_step);
  if (!phased) return declare_pair(shader, "origin", origin);
  declare_pair(shader, "stride", window.stride);
  declare_pair(shader, "padding", window.padding);
  declare_pair(shader, "dilation", window.dilation);
  declare_pair(shader, "inverse_dilation", inverse_dilation);
  declare_pair(shader, "tap_step", tap_step);
  declare_pair(shader, "phases", phases);
  declare_pair(shader, "result_size", plane(result.view));
}

// A matrix in its part in the product. Its axes are (line, k) or (row, column) unless `swapped`.
struct Role {
  const Matrix* matrix;
  bool swapped;

  std::string axes() const { return swapped ? "yx" : "xy"; }
  bool is_along_k() const { return (matrix->fast_axis == 1) != swapped; }
};

void add_step(Plan& plan, const Convolution& convolution, const Views& operands,
              const Destination& sums, bool transposed, const ProductShape& shape, const Tile& tile,
              std::int64_t chunk) {
  const Layout layout(convolution, operands, sums.output);
  const bool backward_filter = convolution.pass == Pass::backward_filter;
  Role a{backward_filter ? &layout.result : &layout.weights, false};
  Role b{&layout.image, backward_filter};
  const Role output{backward_filter ? &layout.weights : &layout.result, transposed};
  if (transposed) std::swap(a, b);

  Shader shader(plan);
  layout.declare(shader);
  shader.write(output.matrix->name, sums.output,
               output.matrix->declare(shader, transposed ? 0 : 1));
  for (const Matrix* input : {a.matrix, b.matrix}) {
    shader.read(input->name, input->view, input->declare(shader, input->fast_axis));
  }
  if (sums.bias) read_tensor(shader, "bias", *sums.bias);
  shader.parameter("outputs", element_count(sums.output.shape));
  shader.parameter("conv_groups", convolution.groups);
  shader.parameter("products", shape.batch);
  shader.parameter("tiles", tile.count(shape) / shape.batch);
  shader.parameter("tiles_across", ceil_div(shape.n, tile.columns));
  shader.parameter("chunk", chunk);
  declare_tile(shader, plan.runtime.context, tile, sums.output.dtype, chunk, a.is_along_k(),
               b.is_along_k());
  sums.declare_finish(shader);
  shader.include("images/convolution_tiles.wgsl", {{"a", a.matrix->name},
                                                   {"a_axes", a.axes()},
                                                   {"b", b.matrix->name},
                                                   {"b_axes", b.axes()},
                                                   {"output", output.matrix->name},
                                                   {"output_axes", output.axes()},
                                                   {"summed", backward_filter ? "y" : "z"},
                                                   {"phased", digits(layout.phased)},
                                                   {"channels_last", digits(layout.channels_last)},
                                                   {"biased", digits(sums.bias.has_value())},
                                                   {"accumulate", digits(sums.accumulates())}});
  shader.dispatch(tile.count(shape) * ceil_div(shape.k, chunk));
}

// Replaces weights whose quads would be gathered with a copy that has the channels fastest.
void repack_weights(Plan& plan, const Convolution& convolution, Views& operands) {
  const Layout layout(convolution, operands, operands[0]);
  if (layout.weights.packs(layout.weights.fast_axis) || layout.channels() % 4 != 0 ||
      layout.pixel_count() < kFewestPixelsToRepack) {
    return;
  }
  const Dims order = layout.backward_data ? Dims{0, 2, 3, 1} : Dims{1, 2, 3, 0};
  operands[2] = dense_copy(plan, operands[2], order);
}

}  // namespace

ProductShape tiled_product(const Convolution& convolution, const Views& operands) {
  const Layout layout(convolution, operands, operands[0]);
  ProductShape shape{convolution.groups * layout.phases[0] * layout.phases[1], layout.channels(),
                     layout.pixel_count(), layout.taps};
  if (convolution.pass == Pass::backward_filter) std::swap(shape.n, shape.k);
  return shape;
}

void add_tiles(Plan& plan, const Convolution& convolution, Views operands,
               const Destination& destination) {
  const View& output = destination.output;
  const bool backward_filter = convolution.pass == Pass::backward_filter;
  // Tiles are stored along their rows, which follow the output's memory, or the image's taps.
  const bool channels_last = is_channels_last(backward_filter ? operands[2] : output);
  const bool transposed = channels_last && !backward_filter;
  ProductShape shape = tiled_product(convolution, operands);
  if (transposed) std::swap(shape.m, shape.n);
  check_term_count(shape.k);
  if (!backward_filter) repack_weights(plan, convolution, operands);

  const Tiling tiling =
      choose_tiling(plan.runtime, compute_dtype(output.dtype), shape, Fetch::gathered);
  split_sums(plan, destination, channels_last ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3},
             ceil_div(shape.k, tiling.chunk), [&](const Destination& sums) {
               add_step(plan, convolution, operands, sums, transposed, shape, tiling.tile,
                        tiling.chunk);
             });
}

}  // namespace nk::wgpu
