#include "backends/gpu/attention.h"

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {
namespace {

using gpu::AttentionTile;

constexpr std::int64_t kMostAttentionScratch = 512 << 20;

// What a block may ask for on every card of that generation.
std::int64_t shared_bytes_per_block(const Target& target) {
  return (target.capability >= 80 ? 99 : target.capability >= 70 ? 64 : 48) << 10;
}

std::optional<AttentionTile> choose_attention_tile(const Target& target,
                                                   const Attention::Extents& n) {
  // Eight queries by eight keys for each thread keep the multipliers busy, where a processor has
  // the shared memory for two such blocks, and there are enough of them.
  const AttentionTile large(n, 2, 8);
  if ((target.capability == 90 || target.capability == 100) && large.value_quads <= 2 &&
      large.shared_bytes() <= shared_bytes_per_block(target) && n.queries >= large.queries() &&
      n.batch * n.group * (n.queries / large.queries()) >= 2 * target.processors) {
    return large;
  }
  for (const std::int64_t keys : {8, 4, 2}) {
    const AttentionTile tile(n, 1, keys);
    if (tile.shared_bytes() <= shared_bytes_per_block(target)) return tile;
  }
  return std::nullopt;
}

// Fills in kernels_cuda/attention/head.cuh. Another operand stands in for one that is absent.
KernelBuilder attention_kernel(std::string name, const gpu::FusedAttention& fused) {
  const Views operands{fused.y,
                       fused.statistics.value_or(fused.y),
                       fused.q,
                       fused.k,
                       fused.v,
                       fused.bias.value_or(fused.q),
                       fused.keep.value_or(fused.q)};
  const Attention::Extents& n = fused.extents;
  const Dims heads = fused.head_shape();
  KernelBuilder kernel(std::move(name), operands, 2 * (n.queries + n.keys));
  kernel.define("element", fused.q.dtype);
  kernel.define("result", fused.y.dtype);
  kernel.define("bias", fused.bias.value_or(fused.q).dtype);
  kernel.define("rank", heads.size());
  kernel.define("has_statistics", fused.statistics.has_value());
  kernel.define("has_bias", fused.bias.has_value());
  kernel.define("has_keep", fused.keep.has_value());
  kernel.define("is_literal", fused.is_literal);
  kernel.define("is_partial", fused.parts > 1);
  kernel.define("packed_q", gpu::has_aligned_quads(fused.q));
  kernel.define("packed_k", gpu::has_aligned_quads(fused.k));
  kernel.define("packed_v", gpu::has_aligned_quads(fused.v));
  kernel.define("key_width", n.key_width);
  kernel.define("value_width", n.value_width);
  kernel.use_scalars(fused.is_literal ? 2 : 1);
  for (const std::int64_t value : {n.queries, n.keys, fused.diagonal, fused.parts, fused.part_keys})
    kernel.push(value);
  kernel.push_strides(heads.size());
  kernel.push_strides(heads.size() + 1);
  std::vector<Dims> strides;
  for (const View& operand : operands) strides.push_back(slice(operand.strides, 0, heads.size()));
  kernel.push_axes(heads, strides);
  return kernel;
}

KernelCall attention_tiles(const gpu::FusedAttention& fused, const AttentionTile& tile) {
  KernelBuilder kernel = attention_kernel("attention/attention_tiles", fused);
  kernel.define("row_quads", tile.row_quads);
  kernel.define("thread_keys", tile.thread_keys);
  kernel.define("shared_bytes", tile.shared_bytes());
  const std::int64_t tiles = ceil_div(fused.extents.queries, tile.queries());
  KernelCall call = kernel.finish({element_count(fused.head_shape()) * fused.parts * tiles},
                                  {AttentionTile::kDown * AttentionTile::kAcross});
  call.shared_bytes = static_cast<int>(tile.shared_bytes());
  return call;
}

KernelCall attention_rows(const gpu::FusedAttention& fused) {
  KernelBuilder kernel = attention_kernel("attention/attention_rows", fused);
  kernel.define("threads", gpu::kRowKernelKeys);
  kernel.define("columns",
                power_of_two_above(ceil_div<std::int64_t>(fused.extents.value_width, 4)));
  return kernel.finish({element_count(fused.head_shape()) * fused.parts * fused.extents.queries},
                       {gpu::kRowKernelKeys});
}

KernelCall attention_merge(const gpu::AttentionMerge& merge) {
  const Views operands{merge.y, merge.statistics.value_or(merge.y), merge.partial_y,
                       merge.partial_statistics};
  const Dims& shape = merge.y.shape;
  const std::size_t last = shape.size() - 1;
  KernelBuilder kernel("attention/attention_merge", operands);
  kernel.define("element", merge.y.dtype);
  kernel.define("rank", last);
  kernel.define("has_statistics", merge.statistics.has_value());
  kernel.define("is_literal", merge.is_literal);
  kernel.push(element_count(shape));
  kernel.push(shape[last]);
  kernel.push(merge.parts);
  kernel.push_strides(last);
  kernel.push_axes(0, last);
  return kernel.finish({ceil_div(element_count(shape), kBlockThreads)}, {kBlockThreads});
}

}  // namespace

void add_steps(Plan& plan, const Attention& attention, const Views& operands) {
  const gpu::AttentionViews views(attention, operands);
  const std::optional<AttentionTile> tile = choose_attention_tile(plan.target, views.extents);
  gpu::add_attention(
      plan, attention, views,
      {.tile = tile,
       .busy_workgroups = 2 * plan.target.processors,
       .most_part_keys = kLongestFloat32Sum,
       .most_scratch_bytes = kMostAttentionScratch,
       .add_tiles =
           [&](const auto& fused) { plan.steps.push_back({attention_tiles(fused, *tile)}); },
       .add_rows = [&](const auto& fused) { plan.steps.push_back({attention_rows(fused)}); },
       .add_merge = [&](const auto& merge) { plan.steps.push_back({attention_merge(merge)}); }});
}

}  // namespace nk::cuda
