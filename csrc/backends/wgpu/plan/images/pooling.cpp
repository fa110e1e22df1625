#include <algorithm>

#include "backends/wgpu/plan/images/image_fold.h"
#include "backends/wgpu/plan/kernels.h"

namespace nk::wgpu {
namespace {

using Mode = Pooling::Mode;

void declare_window(Shader& shader, const Pooling& pooling, const View& image, bool fixed) {
  declare_pair(shader, "window_size", pooling.size, fixed);
  declare_pair(shader, "stride", pooling.window.stride, fixed);
  declare_pair(shader, "padding", pooling.window.padding, fixed);
  declare_pair(shader, "image_size", plane(image));
  shader.include("images/pooling_window.wgsl",
                 {{"T", wgsl_type(image.dtype)},
                  {"counts_padding", digits(pooling.mode == Mode::average_with_padding)}});
}

// Each window's average or largest value, or if `ranked` the place of that value in its plane.
void add_windows(Plan& plan, const Pooling& pooling, const View& output, const View& x,
                 bool ranked) {
  const ImageFold fold{
      output.shape,
      memory_order(output.shape, output.strides),
      {1, std::min(pooling.size[0], x.shape[2]), std::min(pooling.size[1], x.shape[3])},
      !is_channels_last(x)};
  const Substitutions values{{"T", wgsl_type(x.dtype)}, {"ranked", digits(ranked)}};
  const auto declare_terms = [&](Shader& shader) {
    read_tensor(shader, "x", x);
    declare_window(shader, pooling, x, fold.is_large());
    shader.include("images/pooling_forward.wgsl", values);
  };
  if (pooling.mode != Mode::max) return fold.add_sums(plan, {output}, declare_terms);

  Shader shader(plan);
  declare_tensor(shader, "output", output);
  shader.write("output", output);
  declare_terms(shader);
  shader.include("images/pooling_maximum.wgsl", values);
  fold.dispatch_whole(shader, plan.runtime.context);
}

// Each element of dx gathers from the windows that cover it, so nothing is added atomically.
void add_gradient(Plan& plan, const Pooling& pooling, const Views& operands) {
  const View& dx = operands[0];
  const View& dy = operands[1];
  const Dims order = memory_order(dx.shape, dx.strides);
  std::optional<View> winners;
  if (pooling.mode == Mode::max) {
    const View& x = operands[2];
    winners = plan.add_scratch(DType::uint32, dy.shape);
    winners->strides = dense_strides(dy.shape, memory_order(x.shape, x.strides));
    add_windows(plan, pooling, *winners, x, true);
  }
  const auto covering = [&](std::size_t axis) {
    return std::min(ceil_div(pooling.size[axis], pooling.window.stride[axis]), plane(dy)[axis]);
  };
  const ImageFold fold{dx.shape, order, {1, covering(0), covering(1)}};
  fold.add_sums(plan, {dx}, [&](Shader& shader) {
    read_tensor(shader, "dy", dy);
    if (winners) read_tensor(shader, "winners", *winners);
    declare_window(shader, pooling, dx, fold.is_large());
    declare_pair(shader, "pooled_size", plane(dy));
    shader.include("images/pooling_backward.wgsl",
                   {{"T", wgsl_type(dx.dtype)}, {"maximum", digits(winners.has_value())}});
  });
}

}  // namespace

void add_steps(Plan& plan, const Pooling& pooling, const Views& operands) {
  if (pooling.backward) return add_gradient(plan, pooling, operands);
  add_windows(plan, pooling, operands[0], operands[1], false);
}

}  // namespace nk::wgpu
