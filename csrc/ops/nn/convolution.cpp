#include "ops/nn/convolution.h"

#include <algorithm>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/pad.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/nn/window.h"

namespace nk::nn {
namespace {

using Pass = Convolution::Pass;

void launch(Pass pass, const ConvOptions& options, Activation activation, const Reads& reads,
            const Blend& blend, const Array& target) {
  Launch launch(Convolution{pass, options.window, options.groups, options.precision, activation,
                            blend.accumulates()});
  launch.output(target);
  for (const Array* input : reads.arrays) launch.input(*input);
  launch.blend(blend).run();
}

// What is left of a blend whose result is a sum over no images.
void blend_zeros(std::string_view op, const Blend& blend, const Array& target) {
  Expression e(op);
  const DType dtype = target.dtype();
  e.store(
      cast(blend.accumulates() ? e.load(target, dtype) * blend.beta : e.factor(0, dtype), dtype),
      target);
}

// "Same" padding, as the equal padding of both sides that kernels take, and a last row and column
// of zeros that the image may need besides.
struct SamePadding {
  SamePadding(const ConvOptions& given, const Dims& filter) : options(given) {
    options.same_padding = false;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t zeros = options.window.dilation[axis] * (filter[2 + axis] - 1);
      options.window.padding[axis] = zeros / 2;
      extra[axis] = zeros % 2;
    }
  }

  bool is_even() const { return extra == Pair{0, 0}; }
  Dims extended(const Dims& images) const {
    return {images[0], images[1], images[2] + extra[0], images[3] + extra[1]};
  }
  Array extended(const Array& images) const {
    if (is_even()) return images;
    return pad(images, std::array<Padding, 4>{{{}, {}, {{0, extra[0]}}, {{0, extra[1]}}}});
  }

  ConvOptions options;
  Pair extra{};
};

}  // namespace

Dims conv2d_shape(std::string_view op, const Dims& input, const Dims& filter, DType dtype,
                  const ConvOptions& options) {
  if (!options.same_padding)
    return convolved_shape(op, input, filter, dtype, options.window, options.groups);
  const auto& [stride, padding, dilation] = options.window;
  if (stride != Pair{1, 1}) {
    fail<ValueError>(op, ": padding='same' needs a stride of 1, not ", Dims{stride[0], stride[1]},
                     "; give the padding as numbers");
  }
  // The check needs some padding with which the filter fits. Wild values are left for it to refuse.
  Window roomy{stride, {}, dilation};
  for (std::size_t axis = 0; axis < 2 && filter.size() == 4; ++axis) {
    const auto bounded = [](std::int64_t n) { return std::clamp<std::int64_t>(n, 0, INT32_MAX); };
    const std::int64_t span = bounded(dilation[axis]) * bounded(bounded(filter[2 + axis]) - 1);
    roomy.padding[axis] = bounded((span + 1) / 2);
  }
  const Dims shape = convolved_shape(op, input, filter, dtype, roomy, options.groups);
  return {shape[0], shape[1], input[2], input[3]};
}

Array conv2d(const Array& x, const Array& w, const std::optional<Array>& bias,
             const ConvOptions& options, Activation activation, const Out& out) {
  constexpr std::string_view kOp = "conv2d";
  const DType dtype = common_float_dtype(kOp, {&x, &w, bias ? &*bias : nullptr});
  const Dims shape = conv2d_shape(kOp, x.shape(), w.shape(), dtype, options);
  if (options.same_padding) {
    const SamePadding same(options, w.shape());
    return conv2d(same.extended(x), w, bias, same.options, activation, out);
  }
  Reads reads{{&x, &w}};
  if (bias) {
    along_axis(kOp, "bias", *bias, w.shape(), 0);
    reads.arrays.push_back(&*bias);
  }
  const Result result{kOp, x.device(), dtype, shape, image_order(x)};
  return deliver(result, reads, out, [&](const Array& target) {
    launch(Pass::forward, options, activation, reads, {}, target);
  });
}

Array conv2d_backward_data(const Gradient& gradient, const Array& w, const Dims& input_shape,
                           const ConvOptions& options, const Out& out) {
  constexpr std::string_view kOp = "conv2d_backward_data";
  gradient.check(kOp);
  const DType dtype = common_float_dtype(kOp, {&gradient.dy, &w});
  check_gradient_shape(kOp, gradient.dy, input_shape,
                       conv2d_shape(kOp, input_shape, w.shape(), dtype, options));
  if (options.same_padding) {
    const SamePadding same(options, w.shape());
    if (same.is_even()) return conv2d_backward_data(gradient, w, input_shape, same.options, out);
    const Array whole = conv2d_backward_data(gradient, w, same.extended(input_shape), same.options);
    const Array inside = whole.view(input_shape, whole.strides());
    Expression e(kOp);
    return e.evaluate(e.load(inside), out);
  }
  const Array dy = gradient.before_activation(kOp);
  const Reads reads{{&dy, &w}};
  const Result result{kOp, dy.device(), dtype, input_shape, image_order(dy)};
  return deliver(result, reads, out, [&](const Array& target) {
    launch(Pass::backward_data, options, Activation::none, reads, {}, target);
  });
}

Array conv2d_backward_filter(const Gradient& gradient, const Array& x, const Dims& filter_shape,
                             const ConvOptions& options, const Blend& blend, const Out& out) {
  constexpr std::string_view kOp = "conv2d_backward_filter";
  gradient.check(kOp);
  const DType dtype = common_float_dtype(kOp, {&gradient.dy, &x});
  check_gradient_shape(kOp, gradient.dy, x.shape(),
                       conv2d_shape(kOp, x.shape(), filter_shape, dtype, options));
  if (options.same_padding) {
    const SamePadding same(options, filter_shape);
    return conv2d_backward_filter(gradient, same.extended(x), filter_shape, same.options, blend,
                                  out);
  }
  const Array dy = gradient.before_activation(kOp);
  const Reads reads{{&dy, &x}};
  const Result result{kOp, dy.device(), dtype, filter_shape, image_order(dy)};
  return deliver(result, reads, out, blend, [&](const Array& target, const Blend& into) {
    if (x.size() == 0) {
      blend_zeros(kOp, into, target);
    } else {
      launch(Pass::backward_filter, options, Activation::none, reads, into, target);
    }
  });
}

Array conv2d_backward_bias(const Gradient& gradient, const Blend& blend, const Out& out) {
  constexpr std::string_view kOp = "conv2d_backward_bias";
  check_rank(kOp, "dy", gradient.dy, 4);
  return gradient.sum_to_axis(kOp, 1, blend, out);
}

}  // namespace nk::nn
