#include "backends/cuda/plan/images/unfolded.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kShortestSum = 512;
constexpr std::int64_t kMostOutputsPerProcessor = 2048;
constexpr std::int64_t kMostScratchElements = 1 << 22;

Dims padded_shape(const View& x, const Pair& padding) {
  return {1, x.shape[1], x.shape[2] + 2 * padding[0], x.shape[3] + 2 * padding[1]};
}

View add_padded(Plan& plan, const View& x, const Pair& padding) {
  if (padding == Pair{0, 0}) return x;
  const View padded = plan.add_scratch(x.dtype, padded_shape(x, padding));
  // Programs have no constants, but a forward convolution's beta is 0.
  Program zero;
  zero.outputs.push_back(zero.scalar(1, x.dtype));
  plan.add(Map{zero}, {padded}, {});

  const View inside = reshaped(padded, x.shape, padded.strides);
  plan.add_copy(shifted(inside, padding[0] * padded.shape[3] + padding[1]), x);
  return padded;
}

}  // namespace

bool add_unfolded_convolution(Plan& plan, const Convolution& convolution, const Views& operands) {
  const View& y = operands[0];
  const View& x = operands[1];
  const View& w = operands[2];
  const auto& [stride, padding, dilation] = convolution.window;
  if (convolution.pass != Convolution::Pass::forward || convolution.groups != 1 ||
      y.dtype != DType::float32 || y.shape[0] != 1) {
    return false;
  }
  const std::int64_t filters = w.shape[0];
  const std::int64_t depth = element_count(w.shape) / filters;
  const std::int64_t pixels = y.shape[2] * y.shape[3];
  // The taps must be gapless in each filter, and the pixels evenly spaced in each plane.
  const Dims tap_shape{w.shape[1], w.shape[2], w.shape[3]};
  const Dims tap_strides{w.strides[1], w.strides[2], w.strides[3]};
  const Dims tap_order = memory_order(tap_shape, tap_strides);
  if (depth < kShortestSum || depth > kMostScratchElements / pixels ||
      filters * pixels > kMostOutputsPerProcessor * plan.target.processors ||
      padded_shape(x, padding)[2] * padded_shape(x, padding)[3] >
          kMostScratchElements / x.shape[1] ||
      tap_strides != dense_strides(tap_shape, tap_order) || y.strides[3] == 0 ||
      y.strides[2] != y.shape[3] * y.strides[3]) {
    return false;
  }

  const View image = add_padded(plan, x, padding);
  const Dims& step = image.strides;
  const View windows = reshaped(image, {w.shape[1], w.shape[2], w.shape[3], y.shape[2], y.shape[3]},
                                {step[1], step[2] * dilation[0], step[3] * dilation[1],
                                 step[2] * stride[0], step[3] * stride[1]});
  const View patches =
      plan.add_scratch(x.dtype, windows.shape, {tap_order[0], tap_order[1], tap_order[2], 3, 4});
  plan.add_copy(patches, windows);

  Views inputs{reshaped(w, {filters, depth}, {w.strides[0], 1}),
               reshaped(patches, {depth, pixels}, {pixels, 1})};
  if (operands.size() > 3)
    inputs.push_back(reshaped(operands[3], {filters, pixels}, {operands[3].strides[0], 0}));
  plan.add(Gemm{convolution.precision, convolution.activation},
           {reshaped(y, {filters, pixels}, {y.strides[1], y.strides[3]})}, inputs);
  return true;
}

}  // namespace nk::cuda
