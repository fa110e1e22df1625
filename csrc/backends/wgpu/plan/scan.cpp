#include <algorithm>

#include "backends/gpu/reductions.h"
#include "backends/gpu/scan.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/shader/program_text.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

constexpr gpu::ScanTuning kScanTuning{.threads = kWorkgroupSize, .held = 16, .run_length = 4};

// One run for each thread, whatever the strides.
gpu::ScanLayout small_scan_layout(std::int64_t length) {
  const std::int64_t row_runs = power_of_two_above(ceil_div(length, kScanTuning.run_length));
  return {true, std::min(row_runs, kWorkgroupSize), 1, kScanTuning.run_length};
}

// The one value that leaves every other, -0.0 included, as it is.
ScalarBits exact_identity(Reduction reduction, DType dtype) {
  if (reduction != Reduction::sum || !is_float(dtype)) return gpu::identity_of(reduction, dtype);
  return dtype == DType::float32 ? ScalarBits::of(-0.0F) : ScalarBits::of(-0.0);
}

void add_sweep(Plan& plan, Reduction reduction, const Views& operands,
               const gpu::ScanLayout& layout, bool is_small, const View* totals, bool writes) {
  const View& output = operands[0];
  const View& input = operands[1];
  const std::size_t last = input.shape.size() - 1;
  const std::int64_t length = input.shape[last];
  const std::int64_t wide = vector_lanes({&output, 1});
  const std::int64_t lanes = !is_small && layout.along_rows && length % wide == 0 ? wide : 1;
  const Team team{layout.team, !layout.along_rows};
  const std::int64_t row_groups =
      ceil_div(element_count(input.shape) / length, team.per_workgroup());

  Shader shader(plan);
  Axes rows(shader, "rows", input.shape, 0, last, is_small ? 2 : 1);
  Axes along(shader, "along", input.shape, last, last + 1);
  along.read("input", input, lanes);
  rows.locate("input", input);
  if (writes) {
    along.write("output", output, lanes);
    rows.locate("output", output);
  }
  if (totals != nullptr) {
    (shader.*(writes ? &Shader::read : &Shader::write))("totals", *totals, 1);
    shader.parameter("row_step", totals->strides[0]);
    shader.parameter("part_step", totals->strides[1]);
  }
  const bool subgroups = shader.features().subgroups && !is_small;
  team.declare(shader, subgroups);
  shader.parameter("row_groups", row_groups);
  shader.constant("identity", exact_identity(reduction, input.dtype), input.dtype);
  const std::string join = function_for(gpu::operator_of(reduction), input.dtype);
  shader.include("reductions/scan.wgsl", {{"join", join},
                                          {"dtype", text(input.dtype)},
                                          {"T", wgsl_type(input.dtype)},
                                          {"runs", digits(layout.runs)},
                                          {"loads", digits(layout.run_length / lanes)},
                                          {"lanes", digits(lanes)},
                                          {"subgroups", digits(subgroups)},
                                          {"writes", digits(writes)},
                                          {"has_parts", digits(totals != nullptr)}});
  shader.dispatch(row_groups * layout.parts(length));
}

}  // namespace

void add_steps(Plan& plan, const Scan& scan, const Views& operands) {
  const View& output = operands[0];
  const bool is_small = element_count(output.shape) < kSmallWork;
  const gpu::ScanLayout layout = is_small ? small_scan_layout(output.shape.back())
                                          : gpu::choose_scan_layout(output, kScanTuning);
  gpu::add_scan(plan, scan, output, layout, [&](const View* totals, bool writes) {
    add_sweep(plan, scan.reduction, operands, layout, is_small, totals, writes);
  });
}

}  // namespace nk::wgpu
