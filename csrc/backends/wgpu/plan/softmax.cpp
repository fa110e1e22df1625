#include <algorithm>
#include <cstdlib>
#include <functional>

#include "backends/gpu/softmax.h"
#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/reduce.h"
#include "backends/wgpu/shader/program_text.h"
#include "backends/wgpu/shader/team.h"

namespace nk::wgpu {
namespace {

// Values that each thread holds.
constexpr std::int64_t kUsualHeld = 16;
constexpr std::int64_t kMostHeld = 32;
// Enough threads side by side to use what a memory access fetches.
constexpr std::int64_t kSoftmaxNeighbours = 8;
// With fewer columns side by side, two passes over memory are faster than one.
constexpr std::int64_t kColumns = 16;

struct SoftmaxLayout {
  Team team;
  std::int64_t lanes;
  // Loads by each thread.
  std::int64_t loads;
  bool is_small;
};

SoftmaxLayout choose_softmax_layout(const View& input) {
  const std::int64_t length = input.shape.back();
  const std::int64_t count = element_count(input.shape);
  if (count < kSmallWork) {
    const std::int64_t size = std::min(power_of_two_above(length), kWorkgroupSize);
    return {{size, false}, 1, power_of_two_above(ceil_div(length, size)), true};
  }
  const std::size_t last_row_axis = input.shape.size() - 2;
  const bool by_column = input.shape[last_row_axis] >= kSoftmaxNeighbours &&
                         std::abs(input.strides[last_row_axis]) < std::abs(input.strides.back());
  const std::int64_t wide = std::min<std::int64_t>(vector_lanes({&input, 1}), 4);
  const std::int64_t lanes = !by_column && length % wide == 0 ? wide : 1;

  const std::int64_t least = by_column ? 1 : std::min(kSoftmaxNeighbours, length / lanes);
  const std::int64_t most = by_column ? kWorkgroupSize / kColumns : kWorkgroupSize;
  const std::int64_t size = power_of_two_above(
      std::clamp(ceil_div(length, by_column ? kMostHeld : kUsualHeld), least, most));
  const std::int64_t held = std::min(ceil_div(length, size), kMostHeld);
  const std::int64_t loads = power_of_two_above(ceil_div(held, lanes));
  return {{size, by_column}, lanes, loads, false};
}

void add_rows(Plan& plan, const Softmax& softmax, const Views& operands,
              const SoftmaxLayout& layout) {
  const View& input = operands[1];
  const DType dtype = compute_dtype(input.dtype);
  const std::size_t axis = input.shape.size() - 1;
  const std::int64_t rows = element_count(input.shape) / input.shape.back();

  Shader shader(plan);
  Axes row_axes(shader, "rows", input.shape, 0, axis, layout.is_small ? 2 : 1);
  Axes along(shader, "along", input.shape, axis, axis + 1);
  along.read("input", input, layout.lanes);
  row_axes.locate("input", input);
  along.write("output", operands[0], layout.lanes);
  row_axes.locate("output", operands[0]);
  shader.scalar("alpha", 0, dtype);
  shader.scalar("beta", 1, dtype);
  const bool subgroups = shader.features().subgroups && !layout.is_small;
  layout.team.declare(shader, subgroups);
  Team::declare_fold(shader, "larger", wgsl_type(dtype), subgroups);
  Team::declare_fold(shader, function_for(ScalarOp::add, dtype), wgsl_type(dtype), subgroups);
  shader.include("reductions/softmax.wgsl", {{"dtype", text(input.dtype)},
                                             {"T", wgsl_type(dtype)},
                                             {"lanes", digits(layout.lanes)},
                                             {"loads", digits(layout.loads)},
                                             {"logarithm", digits(softmax.logarithm)},
                                             {"accumulate", digits(softmax.accumulate)}});
  shader.dispatch(ceil_div(rows, layout.team.per_workgroup()));
}

}  // namespace

void add_steps(Plan& plan, const Softmax& softmax, const Views& operands) {
  const View& input = operands[1];
  const SoftmaxLayout layout = choose_softmax_layout(input);
  if (layout.team.size * layout.loads * layout.lanes < input.shape.back()) {
    return gpu::add_softmax_passes(plan, softmax, operands[0], input,
                                   std::bind_front(add_exponentials, std::ref(plan)));
  }
  add_rows(plan, softmax, operands, layout);
}

}  // namespace nk::wgpu
