// Attention by the online softmax. A block keeps a tile of queries in shared memory, and takes it
// through the keys a tile at a time. A thread holds the scores of kRows queries for kKeys keys, and
// their sums for some columns of the values. Its queries, keys and quads of columns are interleaved
// with those of the other threads.
#include "attention/head.cuh"

constexpr int kRowQuads = ${row_quads};
constexpr int kKeys = ${thread_keys};

constexpr int kDown = 16;
constexpr int kAcross = 8;
constexpr int kThreads = kDown * kAcross;
constexpr int kRows = 4 * kRowQuads;
constexpr int kValueQuads = (kValueWidth + 4 * kAcross - 1) / (4 * kAcross);
constexpr int kTileRows = kRows * kDown;
constexpr int kTileKeys = kKeys * kAcross;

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

// Over the kAcross neighbouring threads that share their queries.
template <class Combine>
__forceinline__ float across_threads(float value, Combine both) {
#pragma unroll
  for (int distance = 1; distance < kAcross; distance *= 2) {
    value = both(value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  return value;
}

// A tile may be skipped if each of its weights is sure to be 0, and each value is finite. With no
// element past kTame, a score is at most 2^23. So a mask gives the weight 0 if it lies kFarBelow
// under twice the largest score so far, where that is negative.
constexpr float kTame = 256;
constexpr float kFarBelow = 0x1p27f;

__forceinline__ bool is_wild(const Quad& quad) {
  bool found = false;
#pragma unroll
  for (const float x : quad.of) found |= !(fabsf(x) <= kTame);
  return found;
}

// The whole block must call it.
template <class Matters>
__forceinline__ bool is_negligible(const Head& head, Index first, Index end, Index last_query,
                                   Matters masks_matter) {
  if (!(head.masked(0, last_query, min(first + kTileKeys, end) - 1) <= -kFarBelow)) return false;
  bool matters = masks_matter();
#pragma unroll 4
  for (int i = threadIdx.x; i < kTileKeys * kKeyQuads; i += kThreads) {
    matters |= is_wild(head.quad<kK>(first + i / kKeyQuads, end, i % kKeyQuads));
  }
#pragma unroll 4
  for (int i = threadIdx.x; i < kTileKeys * kValueStep; i += kThreads) {
    matters |= is_wild(head.quad<kV>(first + i / kValueStep, end, i % kValueStep));
  }
  return !__syncthreads_or(matters);
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) nk_attention_tiles(const Parameters p) {
  extern __shared__ Quad memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int down = threadIdx.x / kAcross % kDown;
  const int across = threadIdx.x % kAcross;
  const Index tiles = (p.queries + kTileRows - 1) / kTileRows;
  const Head head(p, Index(blockIdx.x) / tiles);
  // The last queries go first, since they see the most keys.
  const Index top = (tiles - 1 - Index(blockIdx.x) % tiles) * kTileRows;
  const Index last_query = min(top + kTileRows, p.queries) - 1;
  const Index end = head.end_of_keys(last_query);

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
    const auto masks_matter = [&] {
      bool matters = has_wild_query;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const Index query = top + down + i * kDown;
        const float limit = 2 * fminf(largest[i], 0) - kFarBelow;
#pragma unroll
        for (int j = 0; j < kKeys; ++j) {
          const Index key = first + across + j * kAcross;
          if (query <= last_query && key < end) matters |= !(head.masked(0, query, key) <= limit);
        }
      }
      return matters;
    };
    if ((kHasBias || kHasKeep) && is_negligible(head, first, end, last_query, masks_matter)) continue;

    share<kTileKeys, kKeyQuads, kKeyStep>(
        shared.block, [&](int key, int quad) { return head.quad<kK>(first + key, end, quad); });
    __syncthreads();
    float scores[kRows][kKeys] = {};
#pragma unroll 2
    for (int quad = 0; quad < kKeyQuads; ++quad) {
      Quad keys[kKeys];
#pragma unroll
      for (int j = 0; j < kKeys; ++j) keys[j] = shared.block[(across + j * kAcross) * kKeyStep + quad];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const Quad query = shared.queries[(down + i * kDown) * kKeyStep + quad];
#pragma unroll
        for (int j = 0; j < kKeys; ++j) scores[i][j] = add_dot(scores[i][j], query, keys[j]);
      }
    }
    __syncthreads();
    share<kTileKeys, kValueStep, kValueStep>(
        shared.block, [&](int key, int quad) { return head.quad<kV>(first + key, end, quad); });

#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const Index query = top + down + i * kDown;
      const Index seen = query < p.queries ? head.end_of_keys(query) : 0;
      float peak = largest[i];
#pragma unroll
      for (int j = 0; j < kKeys; ++j) {
        const Index key = first + across + j * kAcross;
        scores[i][j] = key < seen ? head.masked(scores[i][j], query, key) : lowest<float>();
        // NaN is passed over here, and reaches the total through its own weight.
        peak = fmaxf(peak, scores[i][j]);
      }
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
