#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

// What each thread holds.
constexpr std::int64_t kHeldBytes = 64;
// Enough threads side by side to use what a memory access fetches.
constexpr std::int64_t kNeighbours = 8;

struct Layout {
  // Whether a team's members are neighbours. If not, neighbours work on rows that lie side by side.
  bool along_rows;
  std::int64_t team;
  std::int64_t lanes;
  std::int64_t runs;
  std::int64_t parts;
};

Layout choose_layout(const View& output) {
  const std::size_t last = output.shape.size() - 1;
  const std::int64_t length = output.shape[last];
  const std::int64_t width = output.shape[last - 1];
  const std::int64_t held = kHeldBytes / itemsize(output.dtype);
  const std::int64_t wanted = power_of_two_above(ceil_div(length, held));
  if (width >= kNeighbours && std::abs(output.strides[last - 1]) < std::abs(output.strides[last])) {
    const std::int64_t side_by_side = std::min(power_of_two_above(width), kWarpThreads);
    const std::int64_t team = std::min(wanted, kBlockThreads / side_by_side);
    return {false, team, held, 1, ceil_div(length, team * held)};
  }
  const std::int64_t lanes = kVectorBytes / itemsize(output.dtype);
  const std::int64_t packs = power_of_two_above(ceil_div(length, lanes));
  const std::int64_t team = std::clamp(wanted, std::min(kNeighbours, packs), kBlockThreads);
  const std::int64_t runs = std::min(packs / team, held / lanes);
  return {true, team, lanes, runs, ceil_div(length, team * runs * lanes)};
}

// With `totals`, a launch either fills them or, if it `writes`, starts from them.
void add_sweep(Plan& plan, const Views& operands, const Layout& layout, const View* totals,
               bool writes) {
  const View& output = operands[0];
  const std::size_t last = output.shape.size() - 1;
  const std::int64_t row_count = element_count(output.shape) / output.shape[last];
  const std::int64_t teams = kBlockThreads / layout.team;
  const std::int64_t row_blocks = ceil_div(row_count, teams);
  const auto access = [&](const View& x) {
    const bool is_packed =
        layout.along_rows && access_along(x, last, layout.lanes) == Access::packed;
    return is_packed ? Access::packed : Access::strided;
  };
  const DType wrapping = output.dtype == DType::int32 ? DType::uint32 : DType::uint64;

  KernelBuilder kernel("reductions/scan", operands);
  kernel.add_buffer(totals != nullptr ? std::optional(totals->slot) : std::nullopt);
  kernel.define("value", is_float(output.dtype) ? output.dtype : wrapping);
  kernel.define("rank", last);
  kernel.define("lanes", layout.lanes);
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
  plan.steps.push_back({kernel.finish({row_blocks * layout.parts}, block)});
}

}  // namespace

void plan_steps(Plan& plan, const Scan& scan, const Views& operands) {
  const View& output = operands[0];
  const Layout layout = choose_layout(output);
  if (layout.parts == 1) return add_sweep(plan, operands, layout, nullptr, true);

  const Dims shape{element_count(output.shape) / output.shape.back(), layout.parts};
  const View totals =
      plan.add_scratch(output.dtype, shape, layout.along_rows ? Dims{0, 1} : Dims{1, 0});
  add_sweep(plan, operands, layout, &totals, false);
  plan.add(scan, {totals}, {totals});
  add_sweep(plan, operands, layout, &totals, true);
}

}  // namespace nk::cuda
