#include <algorithm>
#include <cstdlib>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/team.h"

// A team holds a row in its registers, and so reads it once. A longer row is cut into parts: one
// step totals each, the totals are scanned, and one step reads the parts again and writes them.

namespace nk::wgpu {
namespace {

// The values that each thread holds, and how many of them are neighbours in a contiguous row.
constexpr std::int64_t kHeld = 16;
constexpr std::int64_t kRunLength = 4;
// Enough threads side by side to use what a memory access fetches, and to fill a subgroup.
constexpr std::int64_t kScanNeighbours = 8;
constexpr std::int64_t kMostNeighbours = 32;

struct ScanLayout {
  Team team;
  // Each thread's runs, each run's loads, and each load's values.
  std::int64_t runs;
  std::int64_t loads;
  std::int64_t lanes;
  bool is_small;

  std::int64_t parts(std::int64_t length) const {
    return ceil_div(length, team.size * runs * loads * lanes);
  }
};

ScanLayout choose_scan_layout(const View& output) {
  const std::size_t last = output.shape.size() - 1;
  const std::int64_t length = output.shape[last];
  const std::int64_t width = output.shape[last - 1];
  const std::int64_t row_runs = power_of_two_above(ceil_div(length, kRunLength));
  if (element_count(output.shape) < kSmallWork) {
    return {{std::min(row_runs, kWorkgroupSize), false}, 1, kRunLength, 1, true};
  }
  const std::int64_t wanted = power_of_two_above(ceil_div(length, kHeld));
  if (width >= kScanNeighbours &&
      std::abs(output.strides[last - 1]) < std::abs(output.strides[last])) {
    const std::int64_t side_by_side = std::min(power_of_two_above(width), kMostNeighbours);
    return {{std::min(wanted, kWorkgroupSize / side_by_side), true}, 1, kHeld, 1, false};
  }
  const std::int64_t wide = vector_lanes({&output, 1});
  const std::int64_t lanes = length % wide == 0 ? wide : 1;
  const std::int64_t size = std::clamp(wanted, std::min(kScanNeighbours, row_runs), kWorkgroupSize);
  const std::int64_t runs = std::min(row_runs / size, kHeld / kRunLength);
  return {{size, false}, runs, kRunLength / lanes, lanes, false};
}

// With `totals`, a step either fills them or, given an `output`, starts from them.
void add_sweep(Plan& plan, const ScanLayout& layout, const View* output, const View& input,
               const View* totals) {
  const std::size_t last = input.shape.size() - 1;
  const std::int64_t length = input.shape[last];
  const std::int64_t row_groups =
      ceil_div(element_count(input.shape) / length, layout.team.per_workgroup());

  Shader shader(plan);
  Axes rows(shader, "rows", input.shape, 0, last, layout.is_small ? 2 : 1);
  Axes along(shader, "along", input.shape, last, last + 1);
  along.read("input", input, layout.lanes);
  rows.locate("input", input);
  if (output != nullptr) {
    along.write("output", *output, layout.lanes);
    rows.locate("output", *output);
  }
  if (totals != nullptr) {
    (shader.*(output != nullptr ? &Shader::read : &Shader::write))("totals", *totals, 1);
    shader.parameter("row_step", totals->strides[0]);
    shader.parameter("part_step", totals->strides[1]);
  }
  const bool subgroups = shader.features().subgroups && !layout.is_small;
  layout.team.declare(shader, subgroups);
  shader.parameter("row_groups", row_groups);
  shader.include("reductions/scan.wgsl", {{"dtype", text(input.dtype)},
                                          {"T", wgsl_type(input.dtype)},
                                          {"runs", digits(layout.runs)},
                                          {"loads", digits(layout.loads)},
                                          {"lanes", digits(layout.lanes)},
                                          {"subgroups", digits(subgroups)},
                                          {"writes", digits(output != nullptr)},
                                          {"has_parts", digits(totals != nullptr)}});
  shader.dispatch(row_groups * layout.parts(length));
}

void add_scan(Plan& plan, const View& output, const View& input) {
  const ScanLayout layout = choose_scan_layout(output);
  const std::int64_t parts = layout.parts(output.shape.back());
  if (parts == 1) return add_sweep(plan, layout, &output, input, nullptr);

  const std::int64_t rows = element_count(output.shape) / output.shape.back();
  View totals = plan.add_scratch(output.dtype, {rows, parts});
  if (layout.team.interleaved) totals.strides = {1, rows};
  add_sweep(plan, layout, nullptr, input, &totals);
  add_scan(plan, totals, totals);
  add_sweep(plan, layout, &output, input, &totals);
}

}  // namespace

void add_steps(Plan& plan, const Scan&) { add_scan(plan, plan.outputs[0], plan.inputs[0]); }

}  // namespace nk::wgpu
