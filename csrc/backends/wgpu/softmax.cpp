#include <algorithm>
#include <cstdlib>

#include "backends/wgpu/kernels.h"
#include "backends/wgpu/program_text.h"
#include "backends/wgpu/team.h"

// A team holds a row in its registers, and so reads it once. A longer row is cut into parts: one
// step measures each, one merges the measures, and one reads the parts again and writes them.

namespace nk::wgpu {
namespace {

// Values that each thread holds.
constexpr std::int64_t kUsualHeld = 16;
constexpr std::int64_t kMostHeld = 32;
// Enough threads side by side to use what a memory access fetches.
constexpr std::int64_t kNeighbours = 8;

struct Layout {
  Team team;
  std::int64_t lanes;
  // Loads by each thread.
  std::int64_t loads;
  std::int64_t parts;
  bool is_small;
};

// For each row and part, the largest value and the sum of exp(x - largest).
struct Measures {
  View peaks;
  View totals;
};

Layout choose_layout(const View& input) {
  const std::int64_t length = input.shape.back();
  const std::int64_t count = element_count(input.shape);
  if (count < kSmallWork) {
    const std::int64_t size = std::min(power_of_two_above(length), kWorkgroupSize);
    return {{size, false}, 1, power_of_two_above(ceil_div(length, size)), 1, true};
  }
  const std::size_t last_row_axis = input.shape.size() - 2;
  const bool by_column = input.shape[last_row_axis] >= kNeighbours &&
                         std::abs(input.strides[last_row_axis]) < std::abs(input.strides.back());
  const std::int64_t wide = std::min<std::int64_t>(vector_lanes({&input, 1}), 4);
  const std::int64_t lanes = !by_column && length % wide == 0 ? wide : 1;

  const std::int64_t least = by_column ? 1 : std::min(kNeighbours, length / lanes);
  const std::int64_t most = by_column ? kWorkgroupSize / kNeighbours : kWorkgroupSize;
  const std::int64_t size =
      power_of_two_above(std::clamp(ceil_div(length, kUsualHeld), least, most));
  const std::int64_t held = std::min(ceil_div(length, size), kMostHeld);
  const std::int64_t loads = power_of_two_above(ceil_div(held, lanes));
  return {{size, by_column}, lanes, loads, ceil_div(length, size * loads * lanes), false};
}

void declare_common(Shader& shader, const Team& team, DType dtype, bool is_small) {
  const bool subgroups = shader.features().subgroups && !is_small;
  team.declare(shader, subgroups);
  Team::declare_fold(shader, "larger", wgsl_type(dtype), subgroups);
  Team::declare_fold(shader, function_for(ScalarOp::add, dtype), wgsl_type(dtype), subgroups);
  shader.include("softmax_common.wgsl", {{"T", wgsl_type(dtype)}});
}

// With `measures`, a step either fills them or, if `writes`, goes by them.
void add_sweep(Plan& plan, const Softmax& softmax, const Layout& layout, const Measures* measures,
               bool writes) {
  const View& input = plan.inputs[0];
  const DType dtype = compute_dtype(input.dtype);
  const std::size_t axis = input.shape.size() - 1;
  const std::int64_t rows = element_count(input.shape) / input.shape.back();

  Shader shader(plan);
  Axes row_axes(shader, "rows", input.shape, 0, axis, layout.is_small ? 2 : 1);
  Axes along(shader, "along", input.shape, axis, axis + 1);
  along.read("input", input, layout.lanes);
  row_axes.locate("input", input);
  if (writes) {
    along.write("output", plan.outputs[0], layout.lanes);
    row_axes.locate("output", plan.outputs[0]);
    shader.scalar("alpha", 0, dtype);
    shader.scalar("beta", 1, dtype);
  }
  if (measures != nullptr) {
    const auto bind = writes ? &Shader::read : &Shader::write;
    (shader.*bind)("peaks", measures->peaks, 1);
    (shader.*bind)("totals", measures->totals, 1);
  }
  declare_common(shader, layout.team, dtype, layout.is_small);
  shader.parameter("parts", layout.parts);
  shader.include("softmax.wgsl", {{"dtype", text(input.dtype)},
                                  {"T", wgsl_type(dtype)},
                                  {"exp", function_for(ScalarOp::exp, dtype)},
                                  {"log", function_for(ScalarOp::log, dtype)},
                                  {"lanes", digits(layout.lanes)},
                                  {"loads", digits(layout.loads)},
                                  {"measures", digits(measures == nullptr || !writes)},
                                  {"writes", digits(writes)},
                                  {"logarithm", digits(softmax.logarithm)},
                                  {"accumulate", digits(softmax.accumulate)}});
  shader.dispatch(ceil_div(rows, layout.team.per_workgroup()) * layout.parts);
}

// Leaves each row's measures in the place of its first part's.
void add_merge(Plan& plan, const Measures& measures) {
  const std::int64_t rows = measures.peaks.shape[0];
  const std::int64_t parts = measures.peaks.shape[1];
  const Team team{std::min(power_of_two_above(parts), kWorkgroupSize), false};
  Shader shader(plan);
  shader.write("peaks", measures.peaks);
  shader.write("totals", measures.totals);
  declare_common(shader, team, measures.peaks.dtype, false);
  shader.parameter("rows", rows);
  shader.parameter("parts", parts);
  shader.include("softmax_merge.wgsl", {{"T", wgsl_type(measures.peaks.dtype)}});
  shader.dispatch(ceil_div(rows, team.per_workgroup()));
}

}  // namespace

void add_steps(Plan& plan, const Softmax& softmax) {
  const View& input = plan.inputs[0];
  const Layout layout = choose_layout(input);
  if (layout.parts == 1) return add_sweep(plan, softmax, layout, nullptr, true);

  const DType dtype = compute_dtype(input.dtype);
  const Dims shape{element_count(input.shape) / input.shape.back(), layout.parts};
  const Measures measures{plan.add_scratch(dtype, shape), plan.add_scratch(dtype, shape)};
  add_sweep(plan, softmax, layout, &measures, false);
  add_merge(plan, measures);
  add_sweep(plan, softmax, layout, &measures, true);
}

}  // namespace nk::wgpu
