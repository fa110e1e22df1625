#include "backends/cuda/plan/images/depthwise.h"

#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "backends/gpu/depthwise.h"

namespace nk::cuda {
namespace {

// Fills in kernels_cuda/images/depthwise.cuh.
void define_strips(KernelBuilder& kernel, const Window& window, const View& w,
                   const gpu::Strip& strip) {
  kernel.define("element", w.dtype);
  kernel.define("real", compute_dtype(w.dtype));
  kernel.define("strip", strip.height);
  kernel.define("lead", strip.lead);
  kernel.define("span", strip.span);
  for (const std::size_t axis : {0, 1}) {
    kernel.define(axis == 0 ? "down" : "across",
                  text(w.shape[2 + axis], ", ", window.stride[axis], ", ", window.padding[axis],
                       ", ", window.dilation[axis]));
  }
}

void push_images(KernelBuilder& kernel, const View& images) {
  kernel.push(images.shape[2]);
  kernel.push(images.shape[3]);
  for (const std::int64_t stride : images.strides) kernel.push(stride);
}

void add_depthwise_data(Plan& plan, const Convolution& convolution, const Views& operands) {
  const View& dx = operands[0];
  const gpu::Strip strip(convolution, operands);
  KernelBuilder kernel("images/depthwise_data", operands);
  define_strips(kernel, convolution.window, operands[2], strip);
  for (const View& operand : operands) push_images(kernel, operand);
  const Dims strips = strip.counts_in(dx);
  const Dims order = memory_order(dx.shape, dx.strides);
  std::vector<Dims> steps{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, strip.height, 0}, {0, 0, 0, 1}};
  for (Dims& step : steps) step = select(step, order);
  kernel.push(element_count(strips));
  kernel.push_axes(select(strips, order), steps);
  plan.steps.push_back(
      {kernel.finish({ceil_div(element_count(strips), kBlockThreads)}, {kBlockThreads})});
}

void add_depthwise_filter(Plan& plan, const Convolution& convolution, const Views& operands) {
  const auto [x, dw, dy] = gpu::name_operands(convolution.pass, operands);
  const gpu::Strip strip(convolution, operands);
  const gpu::StripSums sums(strip, dy, kBlockThreads);
  const std::int64_t teams = kBlockThreads / sums.team;
  const std::int64_t blocks_per_chunk = ceil_div(dw.shape[0], teams);
  const DType real = compute_dtype(dw.dtype);
  Dims shape = dw.shape;
  shape.push_back(sums.chunk_count);
  const View partials = plan.add_scratch(real, shape, {4, 0, 1, 2, 3});

  KernelBuilder kernel("images/depthwise_filter", {partials, dy, x});
  define_strips(kernel, convolution.window, dw, strip);
  kernel.define("interleaved", sums.interleaved);
  push_images(kernel, dy);
  push_images(kernel, x);
  kernel.push(dw.shape[0]);
  kernel.push(blocks_per_chunk);
  kernel.push(element_count(sums.strips));
  kernel.push(sums.chunk);
  kernel.push_axes(sums.strips, {{1, 0, 0}, {0, strip.height, 0}, {0, 0, 1}});
  const Extent2 block = sums.interleaved ? Extent2{teams, sums.team} : Extent2{sums.team, teams};
  plan.steps.push_back({kernel.finish({blocks_per_chunk * sums.chunk_count}, block)});

  const View gradient = plan.add_scratch(real, dw.shape);
  const Program same = cast_program(real, real);
  plan.add(Reduce{Reduction::sum, same, same}, {gradient}, {partials});
  add_epilogue(plan, dw, gradient, std::nullopt, Activation::none, convolution.accumulate);
}

}  // namespace

bool add_depthwise_gradient(Plan& plan, const Convolution& convolution, const Views& operands) {
  using Pass = Convolution::Pass;
  if (convolution.pass == Pass::forward || !gpu::is_small_depthwise(convolution, operands))
    return false;
  if (convolution.pass == Pass::backward_data) {
    add_depthwise_data(plan, convolution, operands);
    return true;
  }
  // cuDNN loads vectors of neighbouring channels, and is slow only with a stride.
  if (gpu::has_adjacent_channels(operands[1]) && convolution.window.stride == Pair{1, 1})
    return false;
  add_depthwise_filter(plan, convolution, operands);
  return true;
}

}  // namespace nk::cuda
