// A block takes one tile of the mask, and each thread kLanes neighbours in it. A launch only counts
// what each tile keeps, or else starts from the running sums of those counts and writes. The block
// then lists the kept positions in shared memory, so that neighbouring threads write neighbours.
#include "access/pack.cuh"
#include "access/parameters.cuh"
#include "teams/block_sums.cuh"

using Element = ${element};
using Count = ${count};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
constexpr int kUnroll = ${unroll};
constexpr bool kIsPacked = ${packed};
constexpr bool kWrites = ${writes};
constexpr bool kHasValues = ${has_values};
constexpr int kTile = kThreads * kLanes;
enum { kOutput, kMask, kValues, kCounts };

struct Parameters {
  Arguments arguments;
  Index count;
  Index length;
  // Of the mask and the values.
  Axes<kRank, 2> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// One bit for each of the kLanes positions from `first`.
__forceinline__ uint32 read_mask(const Parameters& p, Index first) {
  const auto* mask = static_cast<const uint8*>(p.arguments.operand(kMask));
  uint32 bits = 0;
  if (kIsPacked && first + kLanes <= p.count) {
    Pack<uint8, kLanes> pack;
    pack.load<Access::packed>(mask, p.axes.locate(first).of[0], Index(1));
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) bits |= uint32(pack.get(lane) != 0) << lane;
  } else {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const uint8 byte = mask[p.axes.locate(min(first + lane, p.count - 1)).of[0]];
      bits |= uint32(byte != 0 && first + lane < p.count) << lane;
    }
  }
  return bits;
}

template <class T = Element>
__forceinline__ T element_at(const Parameters& p, Index position) {
  if constexpr (kHasValues) {
    return static_cast<const T*>(p.arguments.operand(kValues))[p.axes.locate(position).of[1]];
  } else {
    return T(position);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_compact(const Parameters p) {
  auto* counts = static_cast<Count*>(p.arguments.operand(kCounts));
  const int thread = threadIdx.x;
  const Index tile = Index(blockIdx.x) * kTile;
  const Index start = kWrites && blockIdx.x > 0 ? counts[blockIdx.x - 1] : 0;
  const Index last_count = kWrites && gridDim.x > 1 ? counts[gridDim.x - 1] : 0;
  const uint32 bits = read_mask(p, tile + thread * kLanes);
  int kept;
  int rank = sum_before<kThreads>(__popc(bits), &kept);
  if constexpr (kWrites) {
    __shared__ uint16 listed[kTile];
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if ((bits >> lane & 1) != 0) listed[rank++] = thread * kLanes + lane;
    }
    __syncthreads();

    auto* output = static_cast<Element*>(p.arguments.operand(kOutput));
    const Index end = min(Index(kept), p.length - start);
    for (int first = thread; first < end; first += kUnroll * kThreads) {
      Element elements[kUnroll];
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        const int k = first + i * kThreads;
        if (k < end) elements[i] = element_at(p, tile + listed[k]);
      }
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        const int k = first + i * kThreads;
        if (k < end) output[start + k] = elements[i];
      }
    }

    // An output that is longer than what is kept ends in zeros.
    const int64 all_kept = gridDim.x > 1 ? last_count : kept;
    const int64 grid = int64(gridDim.x) * kThreads;
    for (int64 k = all_kept + int64(blockIdx.x) * kThreads + thread; k < p.length; k += grid) {
      output[k] = {};
    }
  } else if (thread == 0) {
    counts[blockIdx.x] = kept;
  }
}
