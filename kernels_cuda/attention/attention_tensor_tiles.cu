// attention_tiles.cu for 16-bit floats, on the tensor cores. Each warp has bands of 16 queries, whose
// weights pass from one product to the next in its registers. The values arrive while it multiplies
// the keys, and the next keys while it weighs the values.
#include "attention/query_tile.cuh"
#include "attention/tensor_rows.cuh"
#include "library/early_start.cuh"

constexpr int kThreads = 128;
constexpr int kBands = kTileRows / 64;

struct Shared {
  Octet queries[kTileRows * kKeyStep];
  Octet keys[kTileKeys * kKeyStep];
  Octet values[kTileKeys * kValueStep];
};
static_assert(sizeof(Shared) == ${shared_bytes});

// Over the four lanes that share a query.
template <class Combine>
__forceinline__ float across_lanes(float value, Combine both) {
  value = both(value, __shfl_xor_sync(0xffffffff, value, 1));
  return both(value, __shfl_xor_sync(0xffffffff, value, 2));
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    nk_attention_tensor_tiles(const Parameters p) {
  extern __shared__ Octet memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const int lane = threadIdx.x % 32;
  const int warp_top = threadIdx.x / 32 * 16 * kBands;
  // A lane has two queries of each band, 8 apart. Of each 8 keys or columns, it has two.
  const auto row_of = [&](int i) { return warp_top + 8 * i + lane / 4; };
  const int column = 2 * (lane % 4);
  const QueryTile tile = QueryTile::of_block(p);
  const Head& head = tile.head;
  const float scale = p.arguments.scalar<float>(0);
  wait_for_earlier_kernels();

  bool has_wild_query = false;
  if constexpr (kHasVerdicts && kHasBias) {
    for (int i = threadIdx.x; i < kTileRows * kKeyQuads; i += kThreads) {
      has_wild_query |= is_wild(head.scaled_query(tile.top + i / kKeyQuads, i % kKeyQuads));
    }
  }
  float largest[2 * kBands];
  // Of this lane's keys alone.
  float totals[2 * kBands] = {};
  float sums[kBands][kValueOctets][4] = {};
#pragma unroll
  for (float& x : largest) x = kLowestFinite;

  // Finds the first tile of keys that matters, and starts to fetch it.
  const auto start_keys = [&](Index first) {
    while (first < tile.end && is_negligible(tile.verdict(first), largest, has_wild_query)) {
      first += kTileKeys;
    }
    if (first < tile.end) start_rows<kK, kTileKeys, kThreads>(shared.keys, head, first, tile.end);
    return first;
  };
  Index first = start_keys(head.first_key());
  if (first < tile.end) start_rows<kQ, kTileRows, kThreads>(shared.queries, head, tile.top, p.queries);

#pragma unroll 1
  while (first < tile.end) {
    const float verdict = tile.verdict(first);
    await_octet_copies();
    start_rows<kV, kTileKeys, kThreads>(shared.values, head, first, tile.end);
    float scores[kBands][kTileKeys / 8][4] = {};
    add_row_products<kKeyOctets>(scores, shared.queries + warp_top * kKeyStep, shared.keys);
    await_octet_copies();
    const Index next = start_keys(first + kTileKeys);

    // For query i, this lane's j-th score.
    const auto score = [&](int i, int j) -> float& { return scores[i / 2][j / 2][i % 2 * 2 + j % 2]; };
    const auto for_each_score = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < 2 * kBands; ++i) {
#pragma unroll
        for (int j = 0; j < kTileKeys / 4; ++j) visit(i, j);
      }
    };
    for_each_score([&](int i, int j) { score(i, j) *= scale; });
    if (tile.alters_scores(first, verdict)) {
      for_each_score([&](int i, int j) {
        score(i, j) = tile.altered(score(i, j), row_of(i), first + j / 2 * 8 + column + j % 2);
      });
    }
#pragma unroll
    for (int i = 0; i < 2 * kBands; ++i) {
      float peak = largest[i];
      // NaN is passed over here, and reaches the total through its own weight.
#pragma unroll
      for (int j = 0; j < kTileKeys / 4; ++j) peak = fmaxf(peak, score(i, j));
      peak = across_lanes(peak, [](float a, float b) { return fmaxf(a, b); });
      const float shrink = weight_of(largest[i] - peak);
      largest[i] = peak;
      totals[i] *= shrink;
#pragma unroll
      for (int j = 0; j < 2 * kValueOctets; ++j) sums[i / 2][j / 2][i % 2 * 2 + j % 2] *= shrink;
    }
    for_each_score([&](int i, int j) { totals[i] += score(i, j) = weight_of(score(i, j) - largest[i]); });
    add_weighted_rows(sums, scores, shared.values);
    first = next;
  }

#pragma unroll
  for (int i = 0; i < 2 * kBands; ++i) {
    const float total = across_lanes(totals[i], [](float a, float b) { return a + b; });
    const Index query = tile.top + row_of(i);
    if (query >= p.queries) continue;
    if (column == 0) head.store_statistics(query, largest[i], total);
    const float factor = total == 0 && !kIsLiteral ? 0 : 1 / total;
#pragma unroll
    for (int octet = 0; octet < kValueWidth / 8; ++octet) {
      const float* pair = &sums[i / 2][octet][i % 2 * 2];
      if constexpr (${packed_y} && !kIsPartial) {
        reinterpret_cast<uint32&>(head.at<Result>(kY, query, 8 * octet + column)) =
            factor == 0 ? 0 : narrowed_pair(pair[0] * factor, pair[1] * factor);
      } else {
        head.store(query, 8 * octet + column, pair[0], total);
        head.store(query, 8 * octet + column + 1, pair[1], total);
      }
    }
  }
}
