// Multiplies the halves on Hopper's tensor cores. A block takes tile after tile: one thread copies
// their steps into a ring in shared memory, and two warp groups multiply 64 rows each.
#include "library/hopper.cuh"
#include "products/split_tiles.cuh"

constexpr int kStages = ${stages};
// Whether two neighbours in a row of the output can always be stored as one.
constexpr bool kStoresPairs = ${stores_pairs};

// A faint element moves a scaled sum by under 2^-19: its halves, the term low * low that is left
// out and the tensor cores' alignment each lose at most 2^-35 of a factor that is under 2^15. So
// that is under 2^-22 of any sum as large as this.
constexpr float32 kTrustedSumPerFaintElement = 8;

struct Shared {
  Slice slices[kStages][2][kSlicesPerStep];
  Barrier filled[kStages];
  Barrier emptied[kStages];
  Doubts* doubts;
};
static_assert(sizeof(Shared) <= ${shared_bytes});

struct RingPosition {
  int stage = 0;
  uint32 parity = 0;

  __forceinline__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

__forceinline__ void copy_steps(const Tile& tile, Shared& shared, RingPosition& ring) {
  const Parameters& p = tile.p;
  for (Index step = 0; step < p.steps; ++step, ring.advance()) {
    auto& stage = shared.slices[ring.stage];
    shared.emptied[ring.stage].wait(ring.parity ^ 1);
    shared.filled[ring.stage].arrive_and_expect(sizeof stage);
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int64 first = (tile.line_tiles[side] * p.steps + step) * kSlicesPerStep;
      start_copy(stage[side], p.buffer<Slice>(kSlices + side) + first, sizeof stage[side],
                 shared.filled[ring.stage]);
    }
  }
}

// Tensor cores round towards zero, which a long sum would show. So they sum the high terms of one
// step only, and ordinary additions take those up while the much smaller cross terms are running.
__forceinline__ void multiply(Index steps, Shared& shared, RingPosition& ring, float32 (&sums)[kSums]) {
  constexpr uint32 kLow = sizeof(Slice::high);
  constexpr int kProducts = kStepDepth / Accumulator::kDepth;
  constexpr uint32 kProductBytes = sizeof(Slice) * kSlicesPerStep / kProducts;
  // The shuffle tells the compiler that a warp agrees on it.
  const int first_row = __shfl_sync(~0u, threadIdx.x / kGroupThreads, 0) * (kTile / 2);
  const auto release = [&](int stage) {
    if (threadIdx.x % 32 == 0) shared.emptied[stage].arrive();
  };

  Accumulator high{}, cross{};
  int previous = 0;
  for (Index step = 0; step < steps; ++step, ring.advance()) {
    const auto& stage = shared.slices[ring.stage];
    const auto a = SharedMatrix::at(stage[0][0].high + first_row, sizeof(Slice), 8 * sizeof(Run));
    const auto b = SharedMatrix::at(stage[1][0].high, sizeof(Slice), 8 * sizeof(Run));
    shared.filled[ring.stage].wait(ring.parity);
    high.pin();
    fence_products();
#pragma unroll
    for (int i = 0; i < kProducts; ++i) {
      high.start_product(a.moved(i * kProductBytes), b.moved(i * kProductBytes), i > 0);
    }
    commit_products();
#pragma unroll
    for (int i = 0; i < kProducts; ++i) {
      cross.start_product(a.moved(i * kProductBytes), b.moved(i * kProductBytes + kLow), true);
      cross.start_product(a.moved(i * kProductBytes + kLow), b.moved(i * kProductBytes), true);
    }
    commit_products();
    await_products<1>();
    high.pin();
    if (step > 0) release(previous);
    previous = ring.stage;
#pragma unroll
    for (int i = 0; i < kSums; ++i) sums[i] += high.sums[i];
  }
  await_products<0>();
  cross.pin();
  release(previous);
#pragma unroll
  for (int i = 0; i < kSums; ++i) sums[i] = fmaf(cross.sums[i], 1 / kLowScale, sums[i]);
}

// Undoes the lines' scales, and gives a bit for each sum that cannot be trusted.
__forceinline__ uint64 unscale(const Tile& tile, float32 (&sums)[kSums]) {
  const Line* rows = tile.p.buffer<Line>(kLines) + tile.line_tiles[0] * kTile;
  const Line* columns = tile.p.buffer<Line>(kLines + 1) + tile.line_tiles[1] * kTile;
  const auto load = [](const Line* line) {
    const uint2 words = __ldg(reinterpret_cast<const uint2*>(line));
    return Line{int32(words.x), words.y};
  };
  uint64 doubted = 0;
#pragma unroll
  for (int i = 0; i < kSums; ++i) {
    const Line a = load(rows + row_of_sum(threadIdx.x, i));
    const Line b = load(columns + column_of_sum(threadIdx.x, i));
    const float32 least = float32(a.faint_count) * kTrustedSumPerFaintElement +
                          float32(b.faint_count) * kTrustedSumPerFaintElement;
    if (!(fabsf(sums[i]) >= least)) doubted |= uint64(1) << i;
    // In two like factors, so that nothing overflows or underflows before the result does.
    const int exponent = a.exponent + b.exponent;
    sums[i] = sums[i] * power_of_two(exponent >> 1) * power_of_two((exponent + 1) >> 1);
  }
  return doubted;
}

// A bit for each sum that lies inside the output.
__forceinline__ uint64 sums_inside(const Tile& tile) {
  if (tile.rows == kTile && tile.columns == kTile) return ~uint64(0);
  uint64 inside = 0;
#pragma unroll 4
  for (int i = 0; i < kSums; ++i) {
    inside |= uint64(row_of_sum(threadIdx.x, i) < tile.rows && column_of_sum(threadIdx.x, i) < tile.columns) << i;
  }
  return inside;
}

__forceinline__ void store(const Tile& tile, float32 (&sums)[kSums], uint64 chosen) {
  const auto row = [](int i) { return row_of_sum(threadIdx.x, i); };
  const auto column = [](int i) { return column_of_sum(threadIdx.x, i); };
  // All the loads come before the first store, which they could not pass.
#pragma unroll
  for (int i = 0; i < kSums; ++i) sums[i] = tile.finish(sums[i], row(i), column(i), chosen >> i & 1);
  if (kStoresPairs && __all_sync(~0u, chosen == ~uint64(0))) {
#pragma unroll
    for (int i = 0; i < kSums; i += 2) {
      float32* first = &tile.at(kOutput, row(i), 0);
      *reinterpret_cast<float2*>(first + column(i)) = {sums[i], sums[i + 1]};
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kSums; ++i) {
    if (chosen >> i & 1) tile.at(kOutput, row(i), column(i)) = sums[i];
  }
}

// A barrier for the multiplying threads alone.
__forceinline__ bool any_in_tile(bool condition) {
  uint32 any;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 1, %2, p;"
      "  selp.u32 %0, 1, 0, p; }"
      : "=r"(any) : "r"(uint32(condition)), "n"(kTileThreads) : "memory");
  return any;
}

__forceinline__ void list_doubts(const Parameters& p, Shared& shared, Index tile, uint64 doubted) {
  if (!any_in_tile(doubted != 0)) return;
  if (threadIdx.x == 0) {
    DoubtList& list = *p.buffer<DoubtList>(kDoubts);
    shared.doubts = list.entries + atomicAdd(&list.count, 1);
    shared.doubts->tile = tile;
  }
  any_in_tile(true);
  shared.doubts->of_thread[threadIdx.x] = doubted;
}

extern "C" __global__ void __launch_bounds__(kTileThreads + kGroupThreads, 1)
    nk_split_product(const Parameters p) {
  extern __shared__ __align__(128) uint8 memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  if (threadIdx.x < kStages) {
    shared.filled[threadIdx.x].initialize(1);
    shared.emptied[threadIdx.x].initialize(kTileThreads / 32);
  }
  __syncthreads();

  RingPosition ring;
  if (threadIdx.x >= kTileThreads) {
    shrink_registers_to<40>();
    if (threadIdx.x != kTileThreads) return;
    for (Index number = blockIdx.x; number < p.tile_count; number += gridDim.x) {
      copy_steps(Tile(p, number), shared, ring);
    }
  } else {
    grow_registers_to<232>();
    for (Index number = blockIdx.x; number < p.tile_count; number += gridDim.x) {
      float32 sums[kSums] = {};
      multiply(p.steps, shared, ring, sums);
      const Tile tile(p, number);
      const uint64 inside = sums_inside(tile);
      const uint64 doubted = unscale(tile, sums) & inside;
      store(tile, sums, inside & ~doubted);
      list_doubts(p, shared, number, doubted);
    }
  }
}
