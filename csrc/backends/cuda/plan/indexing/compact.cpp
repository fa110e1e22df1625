#include "backends/gpu/compact.h"
#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

// A thread reads this much of the mask, and then moves the kept values so many at a time.
constexpr std::int64_t kMaskLanes = 16;
constexpr std::int64_t kKeptInFlight = 8;

}  // namespace

void add_steps(Plan& plan, const Compact&, const Views& operands) {
  const View& output = operands[0];
  const View& mask = operands[1];
  // Without values, the mask stands in for them, and is not read as such.
  const View& values = operands.back();
  const std::int64_t count = element_count(mask.shape);
  const std::int64_t tile = kBlockThreads * kMaskLanes;
  const std::size_t last = mask.shape.size() - 1;
  const bool is_packed = (last == 0 || mask.shape[last] % kMaskLanes == 0) &&
                         access_along(mask, last, kMaskLanes) == Access::packed;

  gpu::add_compact(plan, mask, tile, [&](const View* counts, bool writes) {
    KernelBuilder kernel("indexing/compact", {output, mask, values});
    kernel.add_buffer(counts != nullptr ? std::optional(counts->slot) : std::nullopt);
    kernel.define("element", writes ? gpu::moved_as(output.dtype) : DType::uint8);
    kernel.define("count", gpu::moved_as(counts != nullptr ? counts->dtype : DType::int32));
    kernel.define("rank", mask.shape.size());
    kernel.define("lanes", kMaskLanes);
    kernel.define("unroll", kKeptInFlight);
    kernel.define("packed", is_packed);
    kernel.define("writes", writes);
    kernel.define("has_values", writes && operands.size() == 3);
    kernel.push(count);
    kernel.push(output.shape[0]);
    kernel.push_axes(mask.shape, {mask.strides, values.strides});
    plan.steps.push_back({kernel.finish({ceil_div(count, tile)}, {kBlockThreads})});
  });
}

}  // namespace nk::cuda
