#include "backends/cuda/plan/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "backends/cuda/device_state.h"
#include "backends/cuda/plan/kernel_builder.h"
#include "core/operations/sum_pairs.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kReducedBytesInFlight = 64;
constexpr std::int64_t kReduceBlocksPerProcessor = 4;
// The most that a thread's states may take, one for each lane of a column form.
constexpr std::int64_t kStateBytesPerThread = 32;
// A block that would take fewer steps does not repay the merging of its partial states.
constexpr std::int64_t kFewestStepsPerBlock = 2;

// A type of kernels_cuda/reductions/reductions.cuh or reduction_pairs.cuh.
struct State {
  std::string_view name;
  // How many values of the accumulator's dtype it holds, a position counting as one.
  std::int64_t fields;
};

State state_of(const Reduce& reduce) {
  if (gives_moments(reduce)) return {"moments", 4};
  if (reduce.element.outputs.size() == 2) return {"two_sums", 2};
  constexpr std::array kNames{"sum", "prod", "max", "min", "argmax", "argmin"};
  return {kNames[static_cast<std::size_t>(reduce.reduction)],
          gives_position(reduce.reduction) ? 2 : 1};
}

// Whether the input is denser along its last reduced axis than along its last kept one.
bool runs_along_rows(const Operand& input, std::size_t last_kept) {
  const std::int64_t kept = std::abs(input.strides[last_kept]);
  const std::int64_t reduced = std::abs(input.strides.back());
  return kept == 0 || (reduced != 0 && reduced <= kept);
}

// How many teams of a column form lie side by side. A warp's worth coalesces best. But many blocks
// share each of a few results, and the last of them needs more threads to merge their states.
std::int64_t column_width(std::int64_t results, std::int64_t pack_bytes,
                          std::int64_t resident_blocks) {
  constexpr std::int64_t kNarrowestAccess = 64;
  constexpr std::int64_t kMostMerges = 4;
  const auto merges_per_thread = [&](std::int64_t width) {
    return resident_blocks / ceil_div(results, width) / (kBlockThreads / width);
  };
  std::int64_t width = std::min(power_of_two_above(results), kWarpThreads);
  while (width * pack_bytes > kNarrowestAccess && merges_per_thread(width) > kMostMerges)
    width /= 2;
  return width;
}

// The threads that share each of `results`, of which each needs `loads` rounds of loads.
std::int64_t team_size(std::int64_t smallest, std::int64_t largest, std::int64_t results,
                       std::int64_t loads, std::int64_t resident_threads) {
  std::int64_t size = std::min(power_of_two_above(loads), largest);
  // Smaller teams spend less on merging, as long as there are enough to fill the device evenly.
  while (size > smallest && results * size >= 8 * resident_threads) size /= 2;
  return size;
}

void add_reduction(Plan& plan, const State& state, const Program& element, const Program& finish,
                   const Views& operands) {
  const auto outputs = std::span(operands).first(finish.outputs.size());
  const auto inputs = std::span(operands).subspan(outputs.size());
  const Dims& shape = inputs[0].shape;
  const std::size_t kept_rank = outputs[0].shape.size();
  const std::size_t reduced_rank = shape.size() - kept_rank;
  const std::int64_t kept_count = element_count(outputs[0].shape);
  const std::int64_t reduced_count = element_count(shape) / kept_count;
  const DType value = element.dtype_of(element.outputs[0]);
  // An upper bound, since a position may take 8 bytes.
  const std::int64_t state_bytes = state.fields * 8;

  const bool along_rows = runs_along_rows(inputs[0], kept_rank - 1);
  const std::size_t lane_axis = along_rows ? shape.size() - 1 : kept_rank - 1;
  const auto suits = [&](std::int64_t lanes) {
    const bool may_end_in_part = along_rows && reduced_rank == 1;
    return (may_end_in_part || shape[lane_axis] % lanes == 0) &&
           (along_rows || lanes * itemsize(value) * state.fields <= kStateBytesPerThread) &&
           access_along(inputs[0], lane_axis, lanes) == Access::packed;
  };
  std::int64_t lanes = widest_lanes(inputs, lane_axis);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  const std::int64_t unroll = packs_in_flight(inputs, lanes, kReducedBytesInFlight);
  const std::int64_t kept_lanes = along_rows ? 1 : lanes;

  // The largest states need the registers of one block fewer.
  const bool is_heavy =
      state.fields > 2 && state.fields * kept_lanes * itemsize(value) >= kStateBytesPerThread;
  const std::int64_t blocks_per_processor = kReduceBlocksPerProcessor - (is_heavy ? 1 : 0);
  const std::int64_t resident_blocks =
      std::min(plan.target.processors * blocks_per_processor, kArrivalCounters);
  const std::int64_t results = kept_count / kept_lanes;
  const std::int64_t loads = ceil_div(reduced_count, unroll * (along_rows ? lanes : 1));
  const std::int64_t width =
      along_rows ? 1 : column_width(results, lanes * itemsize(inputs[0].dtype), resident_blocks);
  const std::int64_t team = team_size(along_rows ? kWarpThreads : 1, kBlockThreads / width, results,
                                      loads, resident_blocks * kBlockThreads);
  const std::int64_t teams_per_block = kBlockThreads / team;
  const std::int64_t blocks = ceil_div(results, teams_per_block);
  const std::int64_t steps = ceil_div(loads, team);
  const std::int64_t splits =
      std::max<std::int64_t>(std::min(resident_blocks / blocks, steps / kFewestStepsPerBlock), 1);

  std::vector<Access> accesses;
  for (const View& output : outputs) {
    // Its lanes may be wider than any access.
    const bool stores_packs = kept_lanes * itemsize(output.dtype) <= kVectorBytes;
    accesses.push_back(access_along(output, kept_rank - 1, stores_packs ? kept_lanes : 1));
  }
  for (const View& input : inputs) accesses.push_back(access_along(input, lane_axis, lanes));

  KernelBuilder kernel("reductions/reduce", operands);
  std::optional<Slot> partials;
  if (splits > 1) {
    partials = plan.add_scratch(blocks * splits * teams_per_block * kept_lanes * state_bytes);
  }
  kernel.add_buffer(partials);
  kernel.define("value", value);
  kernel.define("reduction", state.name);
  kernel.define("terms", element.outputs.size());
  kernel.define("results", std::max(outputs.size(), element.outputs.size()));
  kernel.define("blocks_per_processor", blocks_per_processor);
  kernel.define("kept_rank", kept_rank);
  kernel.define("reduced_rank", reduced_rank);
  kernel.define("along_rows", along_rows);
  kernel.define("lanes", lanes);
  kernel.define("unroll", unroll);
  kernel.define_operands(outputs.size(), accesses);
  kernel.define_program("element", element);
  kernel.define_program("finish", finish);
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

}  // namespace

void add_steps(Plan& plan, const Reduce& given, const Views& operands) {
  const Reduce reduce = with_real_terms(given);
  const Program finish =
      gives_position(reduce.reduction) ? cast_program(DType::int64, DType::int64) : reduce.finish;
  add_reduction(plan, state_of(reduce), reduce.element, finish, operands);
}

void add_exponentials(Plan& plan, const Program& finish, const Views& operands) {
  const DType dtype = operands.back().dtype;
  add_reduction(plan, {"exponentials", 2}, cast_program(dtype, compute_dtype(dtype)), finish,
                operands);
}

}  // namespace nk::cuda
