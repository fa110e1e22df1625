// outputs = program(inputs). A thread takes kUnroll packs along the last axis.
#include "library/early_start.cuh"
#include "access/operands.cuh"
#include "scalar/scalar_ops.cuh"

constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
constexpr int kUnroll = ${unroll};

struct Parameters {
  Arguments arguments;
  Index count;
  Axes<kRank, kOperands> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

${program}

// Maps the packs that start at `first` and at each block's width after it, up to `end`.
template <int kWidth, int kPacks>
__forceinline__ void map_packs(const Parameters& p, Index first, Index end) {
  Inputs<kWidth> in[kPacks];
  Offsets<kOperands> offsets[kPacks];
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    const Index position = first + i * kThreads * kWidth;
    if (position < end) {
      offsets[i] = p.axes.locate(position);
      in[i].load(p.arguments, offsets[i], p.axes.last_strides());
    }
  }
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    const Index position = first + i * kThreads * kWidth;
    if (position < end) {
      Outputs<kWidth> out;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        program(in[i], out, lane, position + lane, p.arguments);
      }
      out.store(p.arguments, offsets[i], p.axes.last_strides());
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_map(const Parameters p) {
  wait_for_earlier_kernels();
  const Index packed = p.count & -kLanes;
  const Index thread = threadIdx.x;
  map_packs<kLanes, kUnroll>(p, (Index(blockIdx.x) * kThreads * kUnroll + thread) * kLanes, packed);
  // Only a single axis may end in part of a pack.
  if constexpr (kRank == 1 && kLanes > 1) {
    if (blockIdx.x == 0) map_packs<1, 1>(p, packed + thread, p.count);
  }
}
