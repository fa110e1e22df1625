// Computes in plain float32 the results that split_product left out. As a rule there are none.
#include "products/split_tiles.cuh"

// More results than this take longer one by one than their whole tile does.
constexpr int kMostSingleResults = 128;
constexpr int kWarps = kTileThreads / 32;

// A thread has kShare x kShare results of a whole tile, in squares of four.
constexpr int kShare = 8;
constexpr int kSide = kTile / kShare;
constexpr int kPanelDepth = 16;
constexpr int kLoads = kTile * kPanelDepth / kTileThreads;
// Summing in runs of this depth keeps a long sum's error down.
constexpr int kSumDepth = 16 * kPanelDepth;
// For a and b: whether neighbours in a line are closer in memory than neighbouring lines.
constexpr bool kIsDenseInDepth[] = {${a_is_dense_in_depth}, ${b_is_dense_in_depth}};

// A warp computes one result.
__forceinline__ void repair_result(const Tile& tile, int row, int column) {
  constexpr int kChains = 8;
  const int lane = threadIdx.x % 32;
  float32 chains[kChains] = {};
  for (Index first = lane; first < tile.p.k; first += 32 * kChains) {
    float32 a[kChains], b[kChains];
#pragma unroll
    for (int i = 0; i < kChains; ++i) {
      const Index depth = first + 32 * i;
      a[i] = depth < tile.p.k ? tile.at(kA, row, depth) : 0;
      b[i] = depth < tile.p.k ? tile.at(kB, depth, column) : 0;
    }
#pragma unroll
    for (int i = 0; i < kChains; ++i) chains[i] = fmaf(a[i], b[i], chains[i]);
  }
  float32 sum = 0;
#pragma unroll
  for (const float32 chain : chains) sum += chain;
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  if (lane == 0) tile.at(kOutput, row, column) = tile.finish(sum, row, column);
}

// Some depths of a tile's lines. The padding spreads a line over the banks.
using Panel = float32[kPanelDepth][kTile + 4];

// A thread's share of a panel of a (kOperand 0) or b (1), on its way to shared memory.
template <int kOperand>
struct PanelShare {
  static constexpr bool kByDepth = kIsDenseInDepth[kOperand];

  float32 values[kLoads];

  static __forceinline__ int line_of(int i) {
    return kByDepth ? threadIdx.x / kPanelDepth + i * (kTile / kLoads) : threadIdx.x % kTile;
  }
  static __forceinline__ int depth_of(int i) {
    return kByDepth ? threadIdx.x % kPanelDepth : threadIdx.x / kTile + i * (kPanelDepth / kLoads);
  }

  __forceinline__ void load(const Tile& tile, Index first) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int line = line_of(i);
      const Index depth = first + depth_of(i);
      const bool is_inside = line < (kOperand == 0 ? tile.rows : tile.columns) && depth < tile.p.k;
      values[i] = !is_inside ? 0 : kOperand == 0 ? tile.at(kA, line, depth) : tile.at(kB, depth, line);
    }
  }
  __forceinline__ void store(Panel& panel) const {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) panel[depth_of(i)][line_of(i)] = values[i];
  }
};

// The line of a thread's result `i`, where `position` is the thread's along that side.
__forceinline__ int line_of_result(int position, int i) { return (i / 4 * kSide + position) * 4 + i % 4; }

__forceinline__ void repair_tile(const Tile& tile, const Doubts& doubts) {
  // Two of each, so that one is filled while the other is read.
  __shared__ __align__(16) Panel panels[2][2];
  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;
  PanelShare<0> a;
  PanelShare<1> b;
  a.load(tile, 0);
  b.load(tile, 0);

  float32 totals[kShare * kShare] = {};
  int turn = 0;
  for (Index first = 0; first < tile.p.k; first += kSumDepth) {
    float32 sums[kShare * kShare] = {};
    const Index end = min(first + kSumDepth, tile.p.k);
    for (Index depth = first; depth < end; depth += kPanelDepth, turn ^= 1) {
      a.store(panels[turn][0]);
      b.store(panels[turn][1]);
      __syncthreads();
      a.load(tile, depth + kPanelDepth);
      b.load(tile, depth + kPanelDepth);
#pragma unroll
      for (int d = 0; d < kPanelDepth; ++d) {
#pragma unroll
        for (int i = 0; i < kShare * kShare; ++i) {
          sums[i] = fmaf(panels[turn][0][d][line_of_result(y, i / kShare)],
                         panels[turn][1][d][line_of_result(x, i % kShare)], sums[i]);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kShare * kShare; ++i) totals[i] += sums[i];
  }

#pragma unroll
  for (int i = 0; i < kShare * kShare; ++i) {
    const int row = line_of_result(y, i / kShare);
    const int column = line_of_result(x, i % kShare);
    if (!is_doubted(doubts, row, column)) continue;
    tile.at(kOutput, row, column) = tile.finish(totals[i], row, column);
  }
}

extern "C" __global__ void __launch_bounds__(kTileThreads, 1) nk_split_repair(const Parameters p) {
  __shared__ int count;
  __shared__ uint16 places[kMostSingleResults];
  const DoubtList& list = *p.buffer<DoubtList>(kDoubts);
  for (uint64 entry = blockIdx.x; entry < list.count; entry += gridDim.x) {
    const Doubts& doubts = *(list.entries + entry);
    const Tile tile(p, doubts.tile);
    uint64 bits = doubts.of_thread[threadIdx.x];
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    for (int at = atomicAdd(&count, __popcll(bits)); bits != 0 && at < kMostSingleResults; ++at) {
      const int i = __ffsll(bits) - 1;
      places[at] = row_of_sum(threadIdx.x, i) * kTile + column_of_sum(threadIdx.x, i);
      bits &= bits - 1;
    }
    __syncthreads();
    if (count > kMostSingleResults) {
      repair_tile(tile, doubts);
    } else {
      for (int at = threadIdx.x / 32; at < count; at += kWarps) {
        repair_result(tile, places[at] / kTile, places[at] % kTile);
      }
    }
    __syncthreads();
  }
}
