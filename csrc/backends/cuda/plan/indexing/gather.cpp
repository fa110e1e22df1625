#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

// Elements are only moved, so dtypes of one size share a kernel.
DType moved_as(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return DType::uint8;
    case 2: return DType::uint16;
    case 4: return DType::uint32;
    case 8: return DType::uint64;
    default: unhandled_dtype("take on cuda", dtype);
  }
}

}  // namespace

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
  constexpr std::int64_t kUnroll = 4;

  const Reach span = reach(source.shape, source.strides);
  KernelBuilder kernel("indexing/gather", operands,
                       span.highest - span.lowest +
                           gather.extent * std::max<std::int64_t>(std::abs(gather.stride), 1));
  kernel.define("element", moved_as(output.dtype));
  kernel.define("selector", indices.dtype);
  kernel.define("rank", output.shape.size());
  kernel.define("labels", gather.labels ? 1 : 0);
  kernel.define("lanes", lanes);
  kernel.define("unroll", kUnroll);
  const std::int64_t count = element_count(output.shape);
  kernel.push(count);
  kernel.push(gather.extent);
  kernel.push(gather.stride);
  kernel.push_axes(0, output.shape.size());
  plan.steps.push_back(
      {kernel.finish({ceil_div(count, kBlockThreads * lanes * kUnroll)}, {kBlockThreads})});
}

}  // namespace nk::cuda
