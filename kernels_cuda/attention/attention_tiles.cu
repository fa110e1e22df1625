// Attention by the online softmax. A block keeps a tile of queries in shared memory, and takes it
// through the keys a tile at a time. A thread holds the scores of kRows queries for kKeys keys, and
// their sums for some columns of the values. Its queries, keys and quads of columns are interleaved
// with those of the other threads.
#include "attention/query_tile.cuh"
#include "library/early_start.cuh"

constexpr int kDown = 16;
constexpr int kAcross = 8;
constexpr int kThreads = kDown * kAcross;
constexpr int kRows = kTileRows / kDown;
constexpr int kRowQuads = kRows / 4;
constexpr int kKeys = kTileKeys / kAcross;
constexpr int kValueQuads = (kValueWidth + 4 * kAcross - 1) / (4 * kAcross);

// In quads. The odd steps put neighbouring rows on different banks.
constexpr int kKeyStep = kKeyQuads | 1;
constexpr int kValueStep = kValueQuads * kAcross;
constexpr int kWeightStep = kRowQuads * kDown + 1;

struct Shared {
  Quad queries[kTileRows * kKeyStep];
  // The keys, and then the values.
  Quad block[kTileKeys * (kKeyStep > kValueStep ? kKeyStep : kValueStep)];
  // For each key, quads of one thread's queries.
  Quad weights[kTileKeys * kWeightStep];
};
static_assert(sizeof(Shared) == ${shared_bytes});

// Fills kCount rows of kQuads, kStep apart, with fetch(row, quad).
template <int kCount, int kQuads, int kStep, class Fetch>
__forceinline__ void share(Quad* rows, Fetch fetch) {
#pragma unroll 8
  for (int first = 0; first < kCount * kQuads; first += kThreads) {
    const int i = first + threadIdx.x;
    if (kCount * kQuads % kThreads == 0 || i < kCount * kQuads) {
      rows[i / kQuads * kStep + i % kQuads] = fetch(i / kQuads, i % kQuads);
    }
  }
}

// Over the kAcross threads that share their queries.
template <class Combine>
__forceinline__ float across_threads(float value, Combine both) {
  value = both(value, __shfl_xor_sync(0xffffffff, value, 1));
  value = both(value, __shfl_xor_sync(0xffffffff, value, 4));
  return both(value, __shfl_xor_sync(0xffffffff, value, 8));
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) nk_attention_tiles(const Parameters p) {
  extern __shared__ Quad memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int down = lane_down(threadIdx.x) % kDown;
  const int across = lane_across(threadIdx.x);
  const QueryTile tile = QueryTile::of_block(p);
  const Head& head = tile.head;
  const Index top = tile.top;
  const Index end = tile.end;
  wait_for_earlier_kernels();

  bool has_wild_query = false;
  share<kTileRows, kKeyQuads, kKeyStep>(shared.queries, [&](int row, int number) {
    const Quad quad = head.scaled_query(top + row, number);
    has_wild_query |= is_wild(quad);
    return quad;
  });
  float largest[kRows];
  // Of this thread's keys alone.
  float totals[kRows] = {};
  Quad sums[kRows][kValueQuads] = {};
#pragma unroll
  for (float& x : largest) x = kLowestFinite;

#pragma unroll 1
  for (Index first = head.first_key(); first < end; first += kTileKeys) {
    const float verdict = tile.verdict(first);
    if (is_negligible(verdict, largest, has_wild_query)) continue;

    share<kTileKeys, kKeyQuads, kKeyStep>(
        shared.block, [&](int key, int quad) { return head.quad<kK>(first + key, end, quad); });
    __syncthreads();
    float scores[kRows][kKeys] = {};
#pragma unroll 2
    for (int quad = 0; quad < kKeyQuads; ++quad) {
      add_dots<kDown * kKeyStep, kAcross * kKeyStep>(scores, &shared.queries[down * kKeyStep + quad],
                                                     &shared.block[across * kKeyStep + quad]);
    }
    __syncthreads();
    share<kTileKeys, kValueStep, kValueStep>(
        shared.block, [&](int key, int quad) { return head.quad<kV>(first + key, end, quad); });

    if (tile.alters_scores(first, verdict)) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
#pragma unroll
        for (int j = 0; j < kKeys; ++j) {
          scores[i][j] = tile.altered(scores[i][j], down + i * kDown, first + across + j * kAcross);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      float peak = largest[i];
      // NaN is passed over here, and reaches the total through its own weight.
#pragma unroll
      for (const float score : scores[i]) peak = fmaxf(peak, score);
      peak = across_threads(peak, [](float a, float b) { return fmaxf(a, b); });
      const float shrink = __expf(largest[i] - peak);
      largest[i] = peak;
      float total = 0;
#pragma unroll
      for (float& score : scores[i]) total += score = __expf(score - peak);
      totals[i] = fmaf(totals[i], shrink, total);
#pragma unroll
      for (Quad& quad : sums[i]) {
#pragma unroll
        for (float& sum : quad.of) sum *= shrink;
      }
    }
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
#pragma unroll
      for (int i = 0; i < kRows; i += 4) {
        shared.weights[(across + j * kAcross) * kWeightStep + i / 4 * kDown + down] = {
            {scores[i][j], scores[i + 1][j], scores[i + 2][j], scores[i + 3][j]}};
      }
    }
    __syncthreads();

#pragma unroll 8
    for (int key = 0; key < kTileKeys; ++key) {
      Quad weights[kRowQuads];
#pragma unroll
      for (int i = 0; i < kRowQuads; ++i) {
        weights[i] = shared.weights[key * kWeightStep + i * kDown + down];
      }
#pragma unroll
      for (int j = 0; j < kValueQuads; ++j) {
        const Quad values = shared.block[key * kValueStep + across + j * kAcross];
#pragma unroll
        for (int i = 0; i < kRows; ++i) add_multiple(sums[i][j], weights[i / 4].of[i % 4], values);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const float total = across_threads(totals[i], [](float a, float b) { return a + b; });
    const Index query = top + down + i * kDown;
    if (query >= p.queries) continue;
    if (across == 0) head.store_statistics(query, largest[i], total);
#pragma unroll
    for (int j = 0; j < 4 * kValueQuads; ++j) {
      const int column = 4 * (across + j / 4 * kAcross) + j % 4;
      if (column < kValueWidth) head.store(query, column, sums[i][j / 4].of[j % 4], total);
    }
  }
}
