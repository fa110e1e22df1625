#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/gpu/plan.h"

// Attention on a GPU takes one of two forms. A forward pass in float32 or a narrower dtype, over
// heads of the usual widths, is a fused kernel whose scores never leave the chip. All else is made
// of products, maps and reductions, on a block of the queries at a time.

namespace nk::gpu {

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

  // The axes before the matrices.
  Dims head_shape() const { return slice(q.shape, 0, q.shape.size() - 2); }
};

// Merges the parts that a FusedAttention left.
struct AttentionMerge {
  View y;
  std::optional<View> statistics;
  View partial_y;
  View partial_statistics;
  std::int64_t parts;
  bool is_literal;
};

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

// The kernel for a few queries has a thread for each key of a part.
inline constexpr std::int64_t kRowKernelKeys = 256;

// What a back end brings to the fused form.
struct AttentionKernels {
  // Nothing if no tile fits.
  std::optional<AttentionTile> tile;
  // How many workgroups keep the device busy.
  std::int64_t busy_workgroups;
  std::int64_t most_part_keys;
  std::int64_t most_scratch_bytes;
  std::function<void(const FusedAttention&)> add_tiles;
  std::function<void(const FusedAttention&)> add_rows;
  std::function<void(const AttentionMerge&)> add_merge;
};

// Chooses between the two forms.
void add_attention(Plan& plan, const Attention& attention, const AttentionViews& views,
                   const AttentionKernels& kernels);

// Whether four neighbours in a row of the view can be read in one access.
bool has_aligned_quads(const View& view);

}  // namespace nk::gpu
