#include <algorithm>
#include <limits>

#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/images/depthwise.h"
#include "backends/cuda/plan/images/unfolded.h"
#include "backends/cuda/plan/images/winograd.h"
#include "backends/gpu/convolution.h"
#include "core/dtype_visit.h"
#include "core/support/error.h"

// Fits convolutions to what cuDNN takes: three gapless, aligned tensors of one dtype and one memory
// order, each of fewer than 2^31 elements.

namespace nk::cuda {
namespace {

using Pass = Convolution::Pass;
// x, w and y, or their gradients.
using Tensors = std::array<View, 3>;
enum Role : std::uint8_t { kX, kW, kY };

constexpr std::int64_t kMostElements = std::numeric_limits<std::int32_t>::max();

Role result_role(Pass pass) {
  if (pass == Pass::forward) return kY;
  return pass == Pass::backward_data ? kX : kW;
}

bool is_usable(const View& x, DType dtype, const Dims& order) {
  const Dims dense = dense_strides(x.shape, order);
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (x.shape[axis] > 1 && x.strides[axis] != dense[axis]) return false;
  }
  return x.aligned && x.dtype == dtype;
}

// The order that leaves least to copy.
Dims choose_order(const Tensors& tensors) {
  const auto copied = [&](const Dims& order) {
    std::int64_t count = 0;
    for (const View& x : tensors)
      count += is_usable(x, x.dtype, order) ? 0 : element_count(x.shape);
    return count;
  };
  return std::ranges::min({Dims{0, 1, 2, 3}, Dims{0, 2, 3, 1}}, {}, copied);
}

std::int64_t images_per_call(const Tensors& tensors) {
  const std::int64_t batch = tensors[kX].shape[0];
  const std::int64_t image =
      std::max(element_count(tensors[kX].shape), element_count(tensors[kY].shape)) / batch;
  if (std::max(image, element_count(tensors[kW].shape)) > kMostElements) {
    fail<UnsupportedError>("cuda: cuDNN needs the filter and each image to have fewer than 2^31 ",
                           "elements, but this convolution takes ", tensors[kX].shape,
                           " with filter ", tensors[kW].shape, " to ", tensors[kY].shape);
  }
  return ceil_div(batch, ceil_div(batch, kMostElements / image));
}

// Values that make no difference would rule out engines.
Window simplest_window(Window window, const Tensors& tensors) {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t taps = tensors[kW].shape[2 + axis];
    if (taps == 1) window.dilation[axis] = 1;
    const std::int64_t places =
        tensors[kX].shape[2 + axis] + 2 * window.padding[axis] - (taps - 1) * window.dilation[axis];
    window.stride[axis] = std::min(window.stride[axis], places);
  }
  return window;
}

// Appends a call for each part of the batch. The parts of a filter's gradient are then added up.
void add_calls(Plan& plan, ConvolutionProblem problem, const Tensors& tensors, const Dims& order) {
  const View& filter = tensors[kW];
  const std::int64_t batch = tensors[kX].shape[0];
  const std::int64_t step = images_per_call(tensors);
  const Dims parts_shape{element_count(filter.shape), ceil_div(batch, step)};
  std::optional<View> parts;
  if (problem.pass == Pass::backward_filter && step < batch) {
    parts = plan.add_scratch(filter.dtype, parts_shape, {1, 0});
  }
  for (std::int64_t first = 0; first < batch; first += step) {
    const std::int64_t count = std::min(step, batch - first);
    Tensors piece{narrowed(tensors[kX], 0, first, count), filter,
                  narrowed(tensors[kY], 0, first, count)};
    if (parts) {
      const View part = narrowed(*parts, 1, first / step, 1);
      piece[kW] = reshaped(part, filter.shape, filter.strides);
    }
    for (const Role role : {kX, kW, kY}) {
      const View& x = piece[role];
      problem.tensors[role] = {x.dtype, x.shape, dense_strides(x.shape, order), x.aligned};
    }
    plan.steps.push_back(
        {LibraryConvolution{problem, {piece[kX].slot, piece[kW].slot, piece[kY].slot}}});
  }
  if (!parts) return;
  const Program same = cast_program(filter.dtype, filter.dtype);
  const View flat{{filter.dtype, {parts_shape[0]}, {1}, true}, filter.slot};
  plan.add(Reduce{Reduction::sum, same, same}, {flat}, {*parts});
}

// Appends the bare convolution in `dtype`. Returns its result: the output, or else scratch.
View add_convolution(Plan& plan, const Convolution& convolution, Tensors tensors, DType dtype) {
  // TF32 holds every 16-bit float exactly.
  const bool may_narrow = dtype == DType::float32 && (convolution.precision == Precision::tf32 ||
                                                      is_narrow_float(tensors[kX].dtype));
  const ConvolutionProblem problem{convolution.pass, simplest_window(convolution.window, tensors),
                                   may_narrow ? Precision::tf32 : Precision::full};
  const Role result = result_role(convolution.pass);
  const Dims order = choose_order(tensors);
  for (const Role role : {kX, kW, kY}) {
    View& x = tensors[role];
    if (is_usable(x, dtype, order) && !(role == result && convolution.accumulate)) continue;
    const View copy = plan.add_scratch(dtype, x.shape, order);
    if (role != result) plan.add_copy(copy, x);
    x = copy;
  }
  add_calls(plan, problem, tensors, order);
  return tensors[result];
}

// Sums too long for float32 are taken in float64.
DType summing_dtype(const Plan& plan, const Convolution& convolution, const Tensors& tensors) {
  const Dims& w = tensors[kW].shape;
  const std::int64_t channels =
      convolution.pass == Pass::forward ? w[1] : w[0] / convolution.groups;
  const bool is_too_long = convolution.pass == Pass::backward_filter
                               ? !plan.target.splits_long_sums
                               : channels * w[2] * w[3] > kLongestFloat32Sum;
  const DType dtype = tensors[kX].dtype;
  return dtype == DType::float32 && is_too_long ? DType::float64 : plan.target.library_dtype(dtype);
}

// cuDNN fixes alpha and beta in its plan, so a map applies them.
void add_filter_gradient(Plan& plan, const Convolution& convolution, const Tensors& tensors) {
  const View& output = tensors[kW];
  const auto restrict_steps = [&](std::size_t first, Step::When when) {
    for (Step& step : std::span(plan.steps).subspan(first)) step.when = when;
  };
  const DType dtype = summing_dtype(plan, convolution, tensors);
  // A 16-bit gradient must not be rounded in parts, nor before it is scaled, when it may overflow.
  const bool has_narrow_branch = is_narrow_float(dtype) && !convolution.accumulate &&
                                 images_per_call(tensors) == tensors[kX].shape[0];
  if (has_narrow_branch) {
    const std::size_t first = plan.steps.size();
    const View gradient = add_convolution(plan, convolution, tensors, dtype);
    if (gradient.is_scratch()) plan.add_copy(output, gradient);
    restrict_steps(first, Step::When::alpha_is_one);
  }
  const std::size_t first = plan.steps.size();
  const View gradient = add_convolution(plan, convolution, tensors, compute_dtype(dtype));
  add_epilogue(plan, output, gradient, std::nullopt, Activation::none, convolution.accumulate);
  if (has_narrow_branch) {
    restrict_steps(first, Step::When::alpha_is_not_one);
  } else if (!gradient.is_scratch()) {
    plan.steps.back().when = Step::When::alpha_is_not_one;
  }
}

}  // namespace

void add_steps(Plan& plan, const Convolution& convolution, const Views& operands) {
  if (add_depthwise_gradient(plan, convolution, operands)) return;
  if (add_winograd_convolution(plan, convolution, operands)) return;
  if (add_unfolded_convolution(plan, convolution, operands)) return;
  const auto [x, w, y] = gpu::name_operands(convolution.pass, operands);
  const Tensors tensors{x, w, y};
  if (convolution.pass == Pass::backward_filter) {
    add_filter_gradient(plan, convolution, tensors);
    return;
  }
  const View& output = operands[0];
  const View result =
      add_convolution(plan, convolution, tensors, summing_dtype(plan, convolution, tensors));
  const std::optional<View> bias = gpu::broadcast_bias(operands);
  if (bias || convolution.activation != Activation::none) {
    add_epilogue(plan, output, result, bias, convolution.activation, false);
  } else if (result.is_scratch()) {
    plan.add_copy(output, result);
  }
}

}  // namespace nk::cuda
