// Running sums, products or extremes along rows. A team of threads holds one part of a row, as a
// rule all of it, and each member holds kRuns runs of kLanes neighbours. For a row of several parts,
// one launch totals each part, those totals are scanned, and another launch starts each part from
// the total before it.
#include "access/pack.cuh"
#include "access/parameters.cuh"
#include "reductions/reductions.cuh"
#include "teams/team.cuh"

using Value = ${value};
using Fold = reduction::${reduction}<Value>;
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
constexpr int kRuns = ${runs};
constexpr Access kInputAccess = Access::${input_access};
constexpr Access kOutputAccess = Access::${output_access};
constexpr bool kWrites = ${writes};

enum { kOutput, kInput, kTotals };
using Run = Pack<Value, kLanes>;

// The one value that leaves every other, -0.0 included, as it is.
__forceinline__ Value nothing() {
  return kSame<Fold, reduction::sum<Value>> ? Value(-0.0) : Fold::empty().value;
}

__forceinline__ Value join(Value a, Value b) {
  Fold fold{a};
  fold.merge({b});
  return fold.value;
}

struct Parameters {
  Arguments arguments;
  Index row_count;
  Index length;
  // Blocks for one part of all the rows.
  Index row_blocks;
  // The steps in the totals.
  Index row_step;
  Index part_step;
  // The block is (team size, teams), or the reverse if this is 0.
  Index along_x;
  Offsets<2> strides;
  Axes<kRank, 2> rows;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// For each run, turns `totals` into the whole team's, and joins to `before` those of the earlier
// members. Members are `distance` threads apart. The whole block must call it.
__forceinline__ void scan_team(Value (&before)[kRuns], Value (&totals)[kRuns], int distance,
                               int size) {
  __shared__ Value exchange[kRuns][kThreads];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const auto merge = [&](int run, Value other) {
    if ((thread & distance) != 0) before[run] = join(before[run], other);
    totals[run] = join(totals[run], other);
  };
  const int end = distance * size;
#pragma unroll 1
  for (; distance < end && distance < 32; distance *= 2) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) merge(run, shuffle_xor(totals[run], distance));
  }
#pragma unroll 1
  for (; distance < end; distance *= 2) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) exchange[run][thread] = totals[run];
    __syncthreads();
#pragma unroll
    for (int run = 0; run < kRuns; ++run) merge(run, exchange[run][thread ^ distance]);
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_scan(const Parameters p) {
  const int size = p.along_x ? blockDim.x : blockDim.y;
  const int member = p.along_x ? threadIdx.x : threadIdx.y;
  const int teams = p.along_x ? blockDim.y : blockDim.x;
  const int team = p.along_x ? threadIdx.y : threadIdx.x;
  const Index part = blockIdx.x / uint32(p.row_blocks);
  const Index row = (Index(blockIdx.x) - part * p.row_blocks) * teams + team;
  const bool has_row = row < p.row_count;
  const Index length = has_row ? p.length : 0;
  const Offsets<2> origin = p.rows.locate(has_row ? row : 0);
  const auto start_of = [&](int run) { return ((part * kRuns + run) * size + member) * kLanes; };
  const auto offset = [&](int operand, Index at) {
    return origin.of[operand] + at * p.strides.of[operand];
  };

  Run runs[kRuns];
#pragma unroll
  for (int run = 0; run < kRuns; ++run) {
    const Index start = start_of(run);
    if (kInputAccess == Access::packed && start + kLanes <= length) {
      runs[run].load<Access::packed>(p.arguments.operand(kInput), origin.of[kInput] + start,
                                     Index(1));
    } else {
      const auto* input = static_cast<const Value*>(p.arguments.operand(kInput));
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        runs[run].set(lane, start + lane < length ? input[offset(kInput, start + lane)] : nothing());
      }
    }
  }
  auto* part_totals = static_cast<Value*>(p.arguments.operand(kTotals));
  Value earlier_parts = nothing();
  if (kWrites && has_row && part > 0) {
    earlier_parts = part_totals[row * p.row_step + (part - 1) * p.part_step];
  }

  Value before[kRuns];
  Value totals[kRuns];
#pragma unroll
  for (int run = 0; run < kRuns; ++run) {
    before[run] = totals[run] = nothing();
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      totals[run] = join(totals[run], runs[run].get(lane));
      runs[run].set(lane, totals[run]);
    }
  }
  scan_team(before, totals, p.along_x ? 1 : teams, size);

  Value earlier_runs = nothing();
#pragma unroll
  for (int run = 0; run < kRuns; ++run) {
    const Value base = join(earlier_parts, join(earlier_runs, before[run]));
    earlier_runs = join(earlier_runs, totals[run]);
    if constexpr (kWrites) {
      const Index start = start_of(run);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) runs[run].set(lane, join(base, runs[run].get(lane)));
      if (kOutputAccess == Access::packed && start + kLanes <= length) {
        runs[run].store<Access::packed>(p.arguments.operand(kOutput), origin.of[kOutput] + start,
                                        Index(1));
      } else {
        auto* output = static_cast<Value*>(p.arguments.operand(kOutput));
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          if (start + lane < length) output[offset(kOutput, start + lane)] = runs[run].get(lane);
        }
      }
    }
  }
  if (!kWrites && has_row && member == 0) {
    part_totals[row * p.row_step + part * p.part_step] = earlier_runs;
  }
}
