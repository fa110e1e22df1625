#include "backends/gpu/scan.h"
#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

// What each thread holds.
constexpr std::int64_t kHeldBytes = 64;

void add_sweep(Plan& plan, Reduction reduction, const Views& operands,
               const gpu::ScanLayout& layout, const View* totals, bool writes) {
  const View& output = operands[0];
  const std::size_t last = output.shape.size() - 1;
  const std::int64_t row_count = element_count(output.shape) / output.shape[last];
  const std::int64_t teams = kBlockThreads / layout.team;
  const std::int64_t row_blocks = ceil_div(row_count, teams);
  const auto access = [&](const View& x) {
    const bool is_packed =
        layout.along_rows && access_along(x, last, layout.run_length) == Access::packed;
    return is_packed ? Access::packed : Access::strided;
  };

  KernelBuilder kernel("reductions/scan", operands);
  kernel.add_buffer(totals != nullptr ? std::optional(totals->slot) : std::nullopt);
  kernel.define("value", output.dtype);
  kernel.define("reduction", kSavedNames<Reduction>[static_cast<std::size_t>(reduction)]);
  kernel.define("rank", last);
  kernel.define("lanes", layout.run_length);
  kernel.define("runs", layout.runs);
  kernel.define("input_access", access(operands[1]));
  kernel.define("output_access", writes ? access(output) : Access::strided);
  kernel.define("writes", writes);
  kernel.push(row_count);
  kernel.push(output.shape[last]);
  kernel.push(row_blocks);
  for (const std::size_t axis : {0, 1}) kernel.push(totals != nullptr ? totals->strides[axis] : 0);
  kernel.push(layout.along_rows ? 1 : 0);
  kernel.push_strides(last);
  kernel.push_axes(0, last);
  const Extent2 block =
      layout.along_rows ? Extent2{layout.team, teams} : Extent2{teams, layout.team};
  plan.steps.push_back({kernel.finish({row_blocks * layout.parts(output.shape[last])}, block)});
}

}  // namespace

void add_steps(Plan& plan, const Scan& scan, const Views& operands) {
  const View& output = operands[0];
  const std::int64_t size = itemsize(output.dtype);
  const gpu::ScanLayout layout = gpu::choose_scan_layout(
      output,
      {.threads = kBlockThreads, .held = kHeldBytes / size, .run_length = kVectorBytes / size});
  gpu::add_scan(plan, scan, output, layout, [&](const View* totals, bool writes) {
    add_sweep(plan, scan.reduction, operands, layout, totals, writes);
  });
}

}  // namespace nk::cuda
