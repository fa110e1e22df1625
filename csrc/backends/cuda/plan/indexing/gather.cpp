#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {

void add_steps(Plan& plan, const Gather& gather, const Views& operands) {
  const View& output = operands[0];
  const View& source = operands[1];
  const View& indices = operands[2];
  const std::size_t last = output.shape.size() - 1;

  const auto moves_in_packs = [&](std::int64_t lanes) {
    return indices.strides[last] == 0 && output.shape[last] % lanes == 0 &&
           gather.stride % lanes == 0 && access_along(output, last, lanes) == Access::packed &&
           access_along(source, last, lanes) == Access::packed;
  };
  std::int64_t lanes = kVectorBytes / itemsize(output.dtype);
  while (lanes > 1 && !moves_in_packs(lanes)) lanes /= 2;
  // Single elements need more loads in flight to keep the memory busy.
  const std::int64_t unroll = lanes * itemsize(output.dtype) <= 4 ? 8 : 4;

  const Reach span = reach(source.shape, source.strides);
  KernelBuilder kernel("indexing/gather", operands,
                       span.highest - span.lowest +
                           gather.extent * std::max<std::int64_t>(std::abs(gather.stride), 1));
  kernel.define("element", gpu::moved_as(output.dtype));
  kernel.define("selector", indices.dtype);
  kernel.define("rank", output.shape.size());
  kernel.define("labels", gather.labels ? 1 : 0);
  kernel.define("lanes", lanes);
  kernel.define("unroll", unroll);
  const std::int64_t count = element_count(output.shape);
  kernel.push(count);
  kernel.push(gather.extent);
  kernel.push(gather.stride);
  kernel.push_axes(0, output.shape.size());
  plan.steps.push_back(
      {kernel.finish({ceil_div(count, kBlockThreads * lanes * unroll)}, {kBlockThreads})});
}

}  // namespace nk::cuda
