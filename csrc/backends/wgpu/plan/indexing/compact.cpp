#include "backends/gpu/compact.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {
namespace {

// A thread reads this much of the mask, and then moves the kept values so many at a time. Twice the
// lanes would pass the 16 KiB of workgroup memory that every adapter has.
constexpr std::int64_t kMaskLanes = 8;
constexpr std::int64_t kKeptInFlight = 4;

}  // namespace

void add_steps(Plan& plan, const Compact&, const Views& operands) {
  const View& output = operands[0];
  const View& mask = operands[1];
  const bool has_values = operands.size() == 3;
  const std::int64_t tile = kWorkgroupSize * kMaskLanes;

  gpu::add_compact(plan, mask, tile, [&](const View* counts, bool writes) {
    Shader shader(plan);
    Axes axes(shader, "all", mask.shape, 0, mask.shape.size());
    axes.read("mask", mask, kMaskLanes);
    if (counts != nullptr)
      (shader.*(writes ? &Shader::read : &Shader::write))("counts", *counts, 1);
    if (writes) {
      shader.write("output", output);
      shader.parameter("length", output.shape[0]);
    }
    if (writes && has_values) {
      axes.locate("values", operands[2]);
      shader.read("values", operands[2]);
    }
    shader.include("indexing/compact.wgsl", {{"Bits", bits_type(output.dtype)},
                                             {"lanes", digits(kMaskLanes)},
                                             {"unroll", digits(kKeptInFlight)},
                                             {"writes", digits(writes)},
                                             {"has_counts", digits(counts != nullptr)},
                                             {"has_values", digits(has_values)}});
    shader.dispatch(ceil_div(element_count(mask.shape), tile));
  });
}

}  // namespace nk::wgpu
