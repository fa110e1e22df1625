#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "backends/cuda/device_state.h"
#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kBytesInFlight = 64;
constexpr std::int64_t kBlocksPerProcessor = 4;
// The most that a thread's states may take, one for each lane of a column form.
constexpr std::int64_t kStateBytesPerThread = 32;
// A block that would take fewer steps does not repay the merging of its partial states.
constexpr std::int64_t kFewestStepsPerBlock = 2;

std::string_view name_of(Reduction reduction) {
  constexpr std::array kNames{"sum", "prod", "max", "min", "argmax", "argmin"};
  return kNames[static_cast<std::size_t>(reduction)];
}

// Whether the input is denser along its last reduced axis than along its last kept one.
bool runs_along_rows(const Operand& input, std::size_t last_kept) {
  const std::int64_t kept = std::abs(input.strides[last_kept]);
  const std::int64_t reduced = std::abs(input.strides.back());
  return kept == 0 || (reduced != 0 && reduced <= kept);
}

// The threads that share each of `results`, of which each needs `loads` rounds of loads.
std::int64_t team_size(bool along_rows, std::int64_t results, std::int64_t loads,
                       std::int64_t resident_threads) {
  // Columns keep a warp's worth of results side by side, so that its loads coalesce.
  const std::int64_t side_by_side =
      along_rows ? 1 : std::min(power_of_two_above(results), kWarpThreads);
  std::int64_t size = std::min(power_of_two_above(loads), kBlockThreads / side_by_side);
  // Smaller teams spend less on merging, as long as there are enough to fill the device evenly.
  const std::int64_t smallest = along_rows ? kWarpThreads : 1;
  while (size > smallest && results * size >= 8 * resident_threads) size /= 2;
  return size;
}

}  // namespace

void plan_steps(Plan& plan, const Reduce& reduce, const Views& operands) {
  const View& output = operands[0];
  const auto inputs = std::span(operands).subspan(1);
  const Dims& shape = inputs[0].shape;
  const std::size_t kept_rank = output.shape.size();
  const std::size_t reduced_rank = shape.size() - kept_rank;
  const std::int64_t kept_count = element_count(output.shape);
  const std::int64_t reduced_count = element_count(shape) / kept_count;
  const DType value = reduce.element.dtype_of(reduce.element.outputs[0]);
  const bool is_position = gives_position(reduce.reduction);
  // For a position, an upper bound.
  const std::int64_t state_bytes = is_position ? 16 : itemsize(value);

  const bool along_rows = runs_along_rows(inputs[0], kept_rank - 1);
  const std::size_t lane_axis = along_rows ? shape.size() - 1 : kept_rank - 1;
  const auto suits = [&](std::int64_t lanes) {
    const bool may_end_in_part = along_rows && reduced_rank == 1;
    return (may_end_in_part || shape[lane_axis] % lanes == 0) &&
           (along_rows ||
            lanes * itemsize(value) * (is_position ? 2 : 1) <= kStateBytesPerThread) &&
           access_along(inputs[0], lane_axis, lanes) == Access::packed;
  };
  std::int64_t lanes = widest_lanes(inputs, lane_axis);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  const std::int64_t unroll = packs_in_flight(inputs, lanes, kBytesInFlight);
  const std::int64_t kept_lanes = along_rows ? 1 : lanes;

  const std::int64_t resident_blocks =
      std::min(plan.target.processors * kBlocksPerProcessor, kArrivalCounters);
  const std::int64_t results = kept_count / kept_lanes;
  const std::int64_t loads = ceil_div(reduced_count, unroll * (along_rows ? lanes : 1));
  const std::int64_t team = team_size(along_rows, results, loads, resident_blocks * kBlockThreads);
  const std::int64_t teams_per_block = kBlockThreads / team;
  const std::int64_t blocks = ceil_div(results, teams_per_block);
  const std::int64_t steps = ceil_div(loads, team);
  const std::int64_t splits =
      std::max<std::int64_t>(std::min(resident_blocks / blocks, steps / kFewestStepsPerBlock), 1);

  // The output's lanes may be wider than any access.
  const bool stores_packs = kept_lanes * itemsize(output.dtype) <= kVectorBytes;
  std::vector<Access> accesses{access_along(output, kept_rank - 1, stores_packs ? kept_lanes : 1)};
  for (const View& input : inputs) accesses.push_back(access_along(input, lane_axis, lanes));

  KernelBuilder kernel("reduce", operands);
  std::optional<Slot> partials;
  if (splits > 1) {
    partials = plan.add_scratch(blocks * splits * teams_per_block * kept_lanes * state_bytes);
  }
  kernel.add_buffer(partials);
  kernel.define("value", value);
  kernel.define("reduction", name_of(reduce.reduction));
  kernel.define("blocks_per_processor", kBlocksPerProcessor);
  kernel.define("kept_rank", kept_rank);
  kernel.define("reduced_rank", reduced_rank);
  kernel.define("along_rows", along_rows);
  kernel.define("lanes", lanes);
  kernel.define("unroll", unroll);
  kernel.define_operands(1, accesses);
  kernel.define_program("element", reduce.element);
  kernel.define_program("finish",
                        is_position ? cast_program(DType::int64, DType::int64) : reduce.finish);
  kernel.push(kept_count);
  kernel.push(reduced_count);
  // Makes a run about as long as the chain of runs.
  const double steps_per_run =
      std::sqrt(static_cast<double>(steps) / static_cast<double>(splits * unroll));
  kernel.push(static_cast<std::int64_t>(steps_per_run) + 1);
  kernel.push_axes(0, kept_rank);
  kernel.push_axes(kept_rank, shape.size());
  const Extent2 block =
      along_rows ? Extent2{team, teams_per_block} : Extent2{teams_per_block, team};
  plan.steps.push_back({kernel.finish({blocks, splits}, block)});
}

}  // namespace nk::cuda
