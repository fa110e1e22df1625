// sums = alpha * a @ b^T for each of Winograd's planes and each part of the summed axis. A block of
// two warps computes one square tile, and each thread kShare x kShare elements of it. Many small
// blocks share these short products out more evenly than cuBLASLt's kernels do.
#include "access/parameters.cuh"

constexpr int kThreads = ${threads};
constexpr int kTile = ${tile};
// Terms of the sums that are fetched at once.
constexpr int kStep = ${step};
// A factor's plane is (bands, terms, kBand).
constexpr int kBandA = ${band_a};
constexpr int kBandB = ${band_b};

constexpr int kHalf = kTile / 2;
constexpr int kShare = 8;
constexpr int kStages = 3;
static_assert(kTile * kTile == kThreads * kShare * kShare);
enum { kSums, kA, kB };

struct Parameters {
  Arguments arguments;
  Index rows, columns;
  // In all, and in one part.
  Index terms, part_terms;
  // Over the tiles. Two more "offsets" follow the operands': the tile's first row and column.
  Axes<4, kOperands + 2> tiles;

  __forceinline__ float* operand(int which) const {
    return static_cast<float*>(arguments.operand(which));
  }
};
static_assert(sizeof(Parameters) == kParameterBytes);

// Older devices have no asynchronous copy, so theirs is complete at once.
__forceinline__ void start_copy(float4& to, const float* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(unsigned(__cvta_generic_to_shared(&to))), "l"(from));
#else
  to = *reinterpret_cast<const float4*>(from);
#endif
}

// Waits for the whole block's copies of the oldest stage that is under way.
__forceinline__ void wait_for_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" : : "n"(kStages - 2) : "memory");
#endif
  __syncthreads();
}

__forceinline__ void end_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

// One factor's way from its plane through shared memory into registers. A thread fetches four
// values in each half of the tile, and multiplies four lines of each half.
template <int kBand>
struct Factor {
  static constexpr int kFours = kBand / 4;
  static constexpr int kBandsPerHalf = kHalf / kBand;
  // The padding puts neighbouring bands on different banks.
  using Stage = float4[2][kBandsPerHalf][(kStep + (kBandsPerHalf > 1)) * kFours];
  static_assert(kBandsPerHalf * kStep * kFours == kThreads);

  Stage* stages;
  // Which four lines of each half it multiplies.
  int run;
  const float* sources[2];
  // Lines past the end are not fetched, and their sums are dropped.
  bool exists[2];
  float values[2][kShare];

  static __forceinline__ int fetched_band() { return threadIdx.x / (kStep * kFours); }
  static __forceinline__ int fetched_four() { return threadIdx.x % (kStep * kFours); }

  __forceinline__ Factor(const float* plane, Index first, Index lines, Index terms, Stage* stages,
                         int run)
      : stages(stages), run(run) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Index line = first + half * kHalf + fetched_band() * kBand;
      exists[half] = line < lines;
      sources[half] = plane + (exists[half] ? line : 0) * terms + 4 * fetched_four();
    }
  }
  __forceinline__ void fetch(int stage) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (exists[half]) start_copy(stages[stage][half][fetched_band()][fetched_four()], sources[half]);
      sources[half] += kStep * kBand;
    }
  }
  __forceinline__ void read(int stage, int term) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float4 four = stages[stage][half][run / kFours][term * kFours + run % kFours];
      float* to = values[term % 2] + 4 * half;
      to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
    }
  }
};

extern "C" __global__ void __launch_bounds__(kThreads, 8) nk_winograd_products(const Parameters p) {
  __shared__ Factor<kBandA>::Stage a_stages[kStages];
  __shared__ Factor<kBandB>::Stage b_stages[kStages];
  const auto [sums_offset, a_offset, b_offset, top, left] = p.tiles.locate(blockIdx.x).of;
  Factor<kBandA> a(p.operand(kA) + a_offset, top, p.rows, p.terms, a_stages, threadIdx.x / 8);
  Factor<kBandB> b(p.operand(kB) + b_offset, left, p.columns, p.terms, b_stages, threadIdx.x % 8);
  const int steps = p.part_terms / kStep;
  const auto fetch = [&](int step, int stage) {
    if (step < steps) a.fetch(stage), b.fetch(stage);
    end_stage();
  };
#pragma unroll
  for (int step = 0; step < kStages - 1; ++step) fetch(step, step);
  wait_for_stage();
  a.read(0, 0), b.read(0, 0);

  float sums[kShare][kShare] = {};
  int stage = 0;
  int spent = kStages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    fetch(step + kStages - 1, spent);
#pragma unroll
    for (int term = 0; term < kStep; ++term) {
      if (term == kStep - 1) {
        wait_for_stage();
        spent = stage;
        stage = stage == kStages - 1 ? 0 : stage + 1;
      }
      // The next term arrives while this one is multiplied.
      a.read(stage, (term + 1) % kStep), b.read(stage, (term + 1) % kStep);
#pragma unroll
      for (int i = 0; i < kShare; ++i) {
#pragma unroll
        for (int count = 0; count < kShare; ++count) {
          // To and fro, so that each multiplication reuses an operand of the last.
          const int j = i % 2 == 0 ? count : kShare - 1 - count;
          sums[i][j] = fmaf(a.values[term % 2][i], b.values[term % 2][j], sums[i][j]);
        }
      }
    }
  }

  // Scaling here also frees the sums from the stores' register order, which is worth 6%.
  const float alpha = p.arguments.scalar<float>(0);
#pragma unroll
  for (int i = 0; i < kShare; ++i) {
#pragma unroll
    for (int j = 0; j < kShare; j += 4) {
      const Index row = top + 4 * a.run + i / 4 * kHalf + i % 4;
      const Index column = left + 4 * b.run + j / 4 * kHalf;
      if (row >= p.rows || column >= p.columns) continue;
      const float* four = sums[i] + j;
      *reinterpret_cast<float4*>(p.operand(kSums) + (sums_offset + row * p.columns + column)) = {
          alpha * four[0], alpha * four[1], alpha * four[2], alpha * four[3]};
    }
  }
}
