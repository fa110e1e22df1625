#include <algorithm>
#include <cstdlib>

#include "backends/cuda/plan/blend.h"
#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

constexpr std::int64_t kLargestBlock = 1024;
// The elements that a thread holds of a short row, and the bytes that it holds of a long one.
constexpr std::int64_t kShortShare = 8;
constexpr std::int64_t kLongShareBytes = 128;
// Past this many times what a team holds, the rest would no longer stay in the cache.
constexpr std::int64_t kLargestOverflow = 4;
// Rows side by side fill at least one 32-byte sector of memory.
constexpr std::int64_t kSectorBytes = 32;

// Two reductions and a map, each of which spreads a row over the whole device.
void plan_in_passes(Plan& plan, const Softmax& softmax, const View& output, const View& input) {
  const DType real = compute_dtype(input.dtype);
  const Dims rows(input.shape.begin(), input.shape.end() - 1);
  const Dims order = memory_order(rows, contiguous_strides(rows));
  const View largest = plan.add_scratch(real, rows, order);
  const View sum = plan.add_scratch(real, rows, order);
  const auto along_row = [&](View per_row) {
    per_row.shape = input.shape;
    per_row.strides.push_back(0);
    return per_row;
  };

  plan.add(Reduce{Reduction::max, cast_program(input.dtype, real), cast_program(real, real)},
           {largest}, {input});

  Program program;
  const ValueId x = program.cast(program.input(0, input.dtype), real);
  const ValueId shifted = program.apply(ScalarOp::subtract, x, program.input(1, real));
  const ValueId exponential = program.apply(ScalarOp::exp, shifted);

  Reduce total{Reduction::sum, program, {}};
  total.element.outputs.push_back(exponential);
  total.finish.outputs.push_back(total.finish.apply(
      softmax.logarithm ? ScalarOp::log : ScalarOp::reciprocal, total.finish.input(0, real)));
  plan.add(total, {sum}, {input, along_row(largest)});

  const ValueId normalizer = program.input(2, real);
  const ValueId result = softmax.logarithm
                             ? program.apply(ScalarOp::subtract, shifted, normalizer)
                             : program.apply(ScalarOp::multiply, exponential, normalizer);
  add_blend(plan, program, result, output, {input, along_row(largest), along_row(sum)},
            softmax.accumulate);
}

}  // namespace

void plan_steps(Plan& plan, const Softmax& softmax, const Views& operands) {
  const View& output = operands[0];
  const View& input = operands[1];
  const DType real = compute_dtype(input.dtype);
  const std::size_t last = input.shape.size() - 1;
  const std::int64_t length = input.shape[last];
  const std::int64_t row_count = element_count(input.shape) / length;

  const std::int64_t row_stride = std::abs(input.strides[last - 1]);
  const bool along_rows = row_stride == 0 || std::abs(input.strides[last]) <= row_stride;
  const auto suits = [&](std::int64_t lanes) {
    return length % lanes == 0 && access_along(input, last, lanes) == Access::packed &&
           access_along(output, last, lanes) == Access::packed;
  };
  std::int64_t lanes = along_rows ? kVectorBytes / itemsize(input.dtype) : 1;
  while (lanes > 1 && !suits(lanes)) lanes /= 2;

  const std::int64_t side_by_side = along_rows ? 1 : kSectorBytes / itemsize(input.dtype);
  const bool is_short = length <= kShortShare * kBlockThreads / (along_rows ? 1 : kWarpThreads);
  const std::int64_t share = is_short ? kShortShare : kLongShareBytes / itemsize(real);
  const std::int64_t team =
      std::min(power_of_two_above(ceil_div(length, share)), kLargestBlock / side_by_side);
  const std::int64_t widest = along_rows ? 1 : std::min(kWarpThreads, kLargestBlock / team);
  const std::int64_t teams_per_block = std::max(kBlockThreads / team, widest);
  const std::int64_t blocks = ceil_div(row_count, teams_per_block);

  const bool overflows = length > team * share;
  if (overflows &&
      (length > kLargestOverflow * team * share || blocks < plan.target.processors / 4)) {
    plan_in_passes(plan, softmax, output, input);
    return;
  }

  KernelBuilder kernel("softmax", operands);
  kernel.define("element", input.dtype);
  kernel.define("real", real);
  kernel.define("threads", is_short ? kBlockThreads : kLargestBlock);
  kernel.define("rank", last);
  kernel.define("along_rows", along_rows);
  kernel.define("lanes", lanes);
  kernel.define("packs", share / lanes);
  kernel.define("overflows", overflows);
  kernel.define("logarithm", softmax.logarithm);
  kernel.define("accumulate", softmax.accumulate);
  kernel.use_scalars(softmax.accumulate ? 2 : 1);
  kernel.push(row_count);
  kernel.push(length);
  kernel.push_strides(last);
  kernel.push_axes(0, last);
  const Extent2 block =
      along_rows ? Extent2{team, teams_per_block} : Extent2{teams_per_block, team};
  plan.steps.push_back({kernel.finish({blocks}, block)});
}

}  // namespace nk::cuda
