#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/gpu/plan.h"

// Attention on a GPU takes one of two forms. A pass in float32 or a narrower dtype, over heads of
// the usual widths, is a fused kernel whose scores never leave the chip. All else is made
// of products, maps and reductions, on a block of the queries at a time.

namespace nk::gpu {

// With no element past kLargestTame, a score is at most 2^23. So a mask gives the weight 0 if it
// lies kFarBelow under twice the largest score so far, where that is negative.
inline constexpr std::int64_t kLargestTame = 256;
inline constexpr std::int64_t kFarBelow = 1 << 27;

// The operands of core/kinds/attention.h, by name.
struct AttentionViews {
  AttentionViews(const Attention& attention, const Views& operands);

  std::span<const View> outputs;
  std::span<const View> inputs;
  std::span<const View> masks;
  const View& q;
  const View& k;
  const View& v;
  Attention::Extents extents;
};

// No scratch block of scores is larger than `most_bytes`, unless one query's scores are.
void add_attention_blocks(Plan& plan, const Attention& attention, const AttentionViews& views,
                          std::int64_t most_bytes);

// One launch of a fused kernel. Each workgroup takes some queries of one head through one part of
// the keys.
struct FusedAttention {
  // With several parts, these two are float32 scratch, whose rows hold each part's sums of weighted
  // values, and its largest score and sum of weights.
  View y;
  std::optional<View> statistics;
  View q;
  View k;
  View v;
  std::optional<View> bias;
  std::optional<View> keep;
  bool is_literal;
  Attention::Extents extents;
  std::int64_t diagonal;
  std::int64_t parts;
  std::int64_t part_keys;
  // The workgroups take this many parts of heads at a time, and those with the last queries first.
  std::int64_t section = 1;
  // What the masks do to each whole tile of scores, among the first `judged_queries`. 0: nothing.
  // Below 0: it has only finite values, and no mask adds more than this, which is hugely negative.
  std::optional<View> verdicts;
  std::int64_t judged_queries = 0;

  // The axes before the matrices.
  Dims head_shape() const { return slice(q.shape, 0, q.shape.size() - 2); }
};

// With the keys in one part. For the backward pass, y and the statistics are those that it is
// given.
FusedAttention fused_attention(const Attention& attention, const AttentionViews& views);

// Merges the parts that a FusedAttention left.
struct AttentionMerge {
  View y;
  std::optional<View> statistics;
  View partial_y;
  View partial_statistics;
  std::int64_t parts;
  bool is_literal;
};

// Past this, a tile's sums would not fit the registers.
inline constexpr std::int64_t kWidestTiledHead = 128;

// In the tiled kernel, 16 threads lie along the queries and 8 along the keys and the values.
struct AttentionTile {
  static constexpr std::int64_t kDown = 16;
  static constexpr std::int64_t kAcross = 8;

  AttentionTile(const Attention::Extents& extents, std::int64_t row_quads,
                std::int64_t thread_keys);

  // Each thread has 4 * row_quads queries, thread_keys keys and 4 * value_quads columns of y.
  std::int64_t row_quads;
  std::int64_t thread_keys;
  std::int64_t value_quads;
  // Of a whole query or key.
  std::int64_t key_quads;

  std::int64_t queries() const { return 4 * row_quads * kDown; }
  std::int64_t keys() const { return thread_keys * kAcross; }
  // Of the queries, the keys or values, and the weights.
  std::int64_t shared_bytes() const;
};

// For more queries, a mostly empty tile is cheaper than reading the keys again for each.
inline constexpr std::int64_t kFewQueries = 4;
// The kernel for a few queries has a thread for each key of a part.
inline constexpr std::int64_t kRowKernelKeys = 256;

// The backward kernel has two sides, for q @ k^T and dy @ v^T, each of kDown by `across` threads.
struct GradientTile {
  static constexpr std::int64_t kDown = 8;

  GradientTile(const Attention::Extents& extents, std::int64_t across, std::int64_t thread_keys,
               std::int64_t thread_queries);

  std::int64_t across;
  std::int64_t thread_keys;
  std::int64_t thread_queries;
  // Of a row of any operand, padded to a multiple of kDown.
  std::int64_t quads;

  std::int64_t threads() const { return 2 * kDown * across; }
  std::int64_t keys() const { return thread_keys * across; }
  std::int64_t queries() const { return thread_queries * kDown; }
  std::int64_t shared_bytes() const;
};

// One launch of the backward kernel. A workgroup takes every `parts`-th tile of one head's keys
// through the queries. So it alone has their gradients, and it keeps a sum for dq of its own.
struct FusedGradients {
  FusedAttention attention;
  View dy;
  // These three have the heads of q, and rows of whole and aligned quads of float32. In a row of
  // dq, the parts' sums follow one another.
  View dq;
  View dk;
  View dv;
};

// What a back end brings to the fused form.
struct AttentionKernels {
  // Nothing if no tile fits.
  std::optional<AttentionTile> tile;
  std::optional<GradientTile> gradient_tile;
  // How many workgroups keep the device busy.
  std::int64_t busy_workgroups;
  std::int64_t most_part_keys;
  // Of tiles of scores, in one workgroup of the backward kernel.
  std::int64_t most_gradient_tiles;
  std::int64_t most_scratch_bytes;
  std::function<void(const FusedAttention&)> add_tiles;
  std::function<void(const FusedAttention&)> add_rows;
  std::function<void(const AttentionMerge&)> add_merge;
  std::function<void(const FusedGradients&)> add_gradients;
};

// False, with nothing added, where the fused backward kernel does not suit.
bool add_fused_gradients(Plan& plan, const Attention& attention, const AttentionViews& views,
                         const AttentionKernels& kernels);

// Gives `fused` its verdicts, if it has masks and enough keys to repay the search.
void add_mask_verdicts(Plan& plan, FusedAttention& fused, const AttentionTile& tile);

// Chooses between the two forms.
void add_attention(Plan& plan, const Attention& attention, const AttentionViews& views,
                   const AttentionKernels& kernels);

// Whether this many neighbours in a row of the view can be read in one access.
bool has_aligned_runs(const View& view, std::int64_t length);
inline bool has_aligned_quads(const View& view) { return has_aligned_runs(view, 4); }

}  // namespace nk::gpu
