#include <algorithm>
#include <cstdlib>
#include <functional>

#include "backends/cuda/plan/kernel_builder.h"
#include "backends/cuda/plan/reduce.h"
#include "backends/gpu/softmax.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kLargestBlock = 1024;
// The elements that a thread holds of a short row, and the bytes that it holds of a long one.
constexpr std::int64_t kShortShare = 8;
constexpr std::int64_t kLongShareBytes = 128;
// The bytes that rows side by side must fill, or two passes over memory are faster than one.
constexpr std::int64_t kNarrowestAccess = 64;

// Every device with clusters allows 8 blocks, unless it is only a small part of a GPU.
std::int64_t largest_cluster(const Target& target) {
  return target.capability >= 90 && target.processors >= 32 ? 8 : 1;
}

}  // namespace

void add_steps(Plan& plan, const Softmax& softmax, const Views& operands) {
  const View& output = operands[0];
  const View& input = operands[1];
  const DType real = compute_dtype(input.dtype);
  const std::size_t last = input.shape.size() - 1;
  const std::int64_t length = input.shape[last];
  const std::int64_t row_count = element_count(input.shape) / length;

  const std::int64_t row_stride = std::abs(input.strides[last - 1]);
  const bool along_rows = row_stride == 0 || std::abs(input.strides[last]) <= row_stride;
  const std::size_t lane_axis = along_rows ? last : last - 1;
  const auto suits = [&](std::int64_t lanes) {
    return input.shape[lane_axis] % lanes == 0 &&
           access_along(input, lane_axis, lanes) == Access::packed &&
           access_along(output, lane_axis, lanes) == Access::packed;
  };
  std::int64_t lanes = kVectorBytes / itemsize(along_rows ? input.dtype : real);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  const std::int64_t rows_per_pack = along_rows ? 1 : lanes;

  const bool is_short = length <= kShortShare * kBlockThreads / (along_rows ? 1 : kWarpThreads);
  const std::int64_t share =
      is_short && rows_per_pack == 1 ? kShortShare : kLongShareBytes / itemsize(real);
  // The threads that hold one row, and the teams that must lie side by side in a block.
  const std::int64_t members = ceil_div(length * rows_per_pack, share);
  const std::int64_t side_by_side =
      along_rows ? 1
                 : std::min(kNarrowestAccess / (lanes * itemsize(input.dtype)),
                            power_of_two_above(row_count / rows_per_pack));
  // Small blocks go first, since a processor then loads for one while it computes for another.
  const std::int64_t threads =
      std::max(kBlockThreads,
               power_of_two_above(ceil_div(members, largest_cluster(plan.target))) * side_by_side);
  if (threads > (along_rows ? kLargestBlock : kLargestBlock / 2)) {
    return gpu::add_softmax_passes(plan, softmax, output, input,
                                   std::bind_front(add_exponentials, std::ref(plan)));
  }
  const std::int64_t team = std::min(power_of_two_above(members), threads / side_by_side);
  const std::int64_t cluster_blocks = ceil_div(members, team);
  const std::int64_t teams_per_block = threads / team;

  KernelBuilder kernel("reductions/softmax", operands);
  kernel.define("element", input.dtype);
  kernel.define("real", real);
  kernel.define("threads", threads);
  kernel.define("blocks_per_processor", kLargestBlock / threads);
  kernel.define("cluster_blocks", cluster_blocks);
  kernel.define("rank", last);
  kernel.define("along_rows", along_rows);
  kernel.define("lanes", lanes);
  kernel.define("packs", share / lanes);
  kernel.define("logarithm", softmax.logarithm);
  kernel.define("accumulate", softmax.accumulate);
  kernel.use_scalars(softmax.accumulate ? 2 : 1);
  kernel.push(row_count);
  kernel.push(length);
  kernel.push_strides(last);
  kernel.push_axes(0, last);
  const Extent2 block =
      along_rows ? Extent2{team, teams_per_block} : Extent2{teams_per_block, team};
  const std::int64_t clusters = ceil_div(row_count, teams_per_block * rows_per_pack);
  plan.steps.push_back({kernel.finish({clusters * cluster_blocks}, block)});
}

}  // namespace nk::cuda
