// What the two backward kernels share. See FusedGradients, in csrc/backends/gpu/attention.h.
#include "attention/head.cuh"

constexpr int kTileRows = ${tile_rows};
constexpr int kTileKeys = ${tile_keys};
enum { kDy = kFirstOther, kDq, kDk, kDv };

// The first parts go first, since the most queries see their keys.
__forceinline__ Head head_of_block(const Parameters& p) {
  const Index heads = Index(gridDim.x) / p.parts;
  return Head(p, Index(blockIdx.x) % heads * p.parts + Index(blockIdx.x) / heads);
}

// Of the first tile of queries that sees this key.
__forceinline__ Index first_top(const Parameters& p, Index key) {
  return key <= p.diagonal ? 0 : (key - p.diagonal) / kTileRows * kTileRows;
}
