// The queries that one block of a tiled forward kernel takes, and what their masks allow it to skip.
#include "attention/head.cuh"

constexpr int kTileRows = ${tile_rows};
constexpr int kTileKeys = ${tile_keys};

struct QueryTile {
  Head head;
  Index top;
  Index last_query;
  // Past the last key that any of them sees.
  Index end;

  // See FusedAttention::section.
  static __forceinline__ QueryTile of_block(const Parameters& p) {
    const Index tiles = (p.queries + kTileRows - 1) / kTileRows;
    const Index start = Index(blockIdx.x) / (p.section * tiles) * p.section;
    const Index section = min(p.section, Index(gridDim.x) / tiles - start);
    const Index place = Index(blockIdx.x) - start * tiles;
    const Head head(p, start + place % section);
    const Index top = (tiles - 1 - place / section) * kTileRows;
    const Index last_query = min(top + kTileRows, p.queries) - 1;
    return {head, top, last_query, head.end_of_keys(last_query)};
  }

  // On the tile of keys from `first`. See FusedAttention::verdicts.
  __forceinline__ float verdict(Index first) const {
    if (kHasVerdicts && top < head.p.judged_queries && first + kTileKeys <= head.p.keys) {
      return head.at<float>(kVerdicts, top / kTileRows, first / kTileKeys);
    }
    return kHasBias || kHasKeep;
  }

  __forceinline__ bool alters_scores(Index first, float verdict) const {
    return verdict != 0 || first + kTileKeys > head.end_of_keys(top);
  }
  // After the masks and the diagonal. Rows past the last query repeat its masks.
  __forceinline__ float altered(float score, int row, Index key) const {
    const Index query = min(top + row, last_query);
    const float masked = head.masked(score, query, min(key, end - 1));
    return key < head.end_of_keys(query) ? masked : lowest<float>();
  }
};

// See backends/gpu/attention.h.
constexpr float kTame = ${largest_tame};
constexpr float kFarBelow = ${far_below};

__forceinline__ bool is_wild(const Quad& quad) {
  bool found = false;
#pragma unroll
  for (const float x : quad.of) found |= !(fabsf(x) <= kTame);
  return found;
}

// Whether each weight of a tile is sure to be 0. The whole block must call it.
template <int kCount>
__forceinline__ bool is_negligible(float verdict, const float (&largest)[kCount],
                                   bool has_wild_query) {
  if (!kHasVerdicts || verdict >= 0) return false;
  bool matters = kHasBias && has_wild_query;
#pragma unroll
  for (const float x : largest) matters |= !(verdict <= 2 * fminf(x, 0) - kFarBelow);
  return !__syncthreads_or(matters);
}
