#include "backends/cuda/plan/attention/kernels.h"

#include "backends/cuda/plan/kernel_builder.h"

namespace nk::cuda {

using gpu::AttentionTile;
using gpu::GradientTile;

namespace {

// Fills in kernels_cuda/attention/head.cuh. The others have the heads' axes too, and are numbered
// from kFirstOther. Another operand stands in for one that is absent.
KernelBuilder attention_kernel(std::string name, const gpu::FusedAttention& fused,
                               const Views& others = {}) {
  Views operands{fused.y,
                 fused.statistics.value_or(fused.y),
                 fused.q,
                 fused.k,
                 fused.v,
                 fused.bias.value_or(fused.q),
                 fused.keep.value_or(fused.q),
                 fused.verdicts.value_or(fused.q)};
  operands.insert(operands.end(), others.begin(), others.end());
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
  kernel.define("has_verdicts", fused.verdicts.has_value());
  kernel.define("is_literal", fused.is_literal);
  kernel.define("is_partial", fused.parts > 1);
  kernel.define("packed_q", gpu::has_aligned_quads(fused.q));
  kernel.define("packed_k", gpu::has_aligned_quads(fused.k));
  kernel.define("packed_v", gpu::has_aligned_quads(fused.v));
  kernel.define("key_width", n.key_width);
  kernel.define("value_width", n.value_width);
  kernel.use_scalars(fused.is_literal ? 2 : 1);
  for (const std::int64_t value : {n.queries, n.keys, fused.diagonal, fused.parts, fused.part_keys,
                                   fused.section, fused.judged_queries})
    kernel.push(value);
  kernel.push_strides(heads.size());
  kernel.push_strides(heads.size() + 1);
  std::vector<Dims> strides;
  for (const View& operand : operands) strides.push_back(slice(operand.strides, 0, heads.size()));
  kernel.push_axes(heads, strides);
  return kernel;
}

// With `blocks` for each part of each head.
KernelCall finish_for_heads(KernelBuilder& kernel, const gpu::FusedAttention& fused,
                            std::int64_t blocks, std::int64_t threads, std::int64_t shared_bytes) {
  kernel.define("shared_bytes", shared_bytes);
  KernelCall call =
      kernel.finish({element_count(fused.head_shape()) * fused.parts * blocks}, {threads});
  call.shared_bytes = static_cast<int>(shared_bytes);
  return call;
}

KernelCall finish_tiles(KernelBuilder& kernel, const gpu::FusedAttention& fused,
                        const AttentionTile& tile, std::int64_t shared_bytes) {
  kernel.define("tile_rows", tile.queries());
  kernel.define("tile_keys", tile.keys());
  kernel.define("largest_tame", gpu::kLargestTame);
  kernel.define("far_below", gpu::kFarBelow);
  return finish_for_heads(kernel, fused, ceil_div(fused.extents.queries, tile.queries()),
                          AttentionTile::kDown * AttentionTile::kAcross, shared_bytes);
}

// These two follow kernels_cuda/attention/tensor_rows.cuh.
std::string_view tensor_format(DType dtype) { return dtype == DType::float16 ? "f16" : "bf16"; }
std::int64_t tensor_row_bytes(std::int64_t width) {
  return 2 * round_up<std::int64_t>(width, 16) + kVectorBytes;
}

// Fills in kernels_cuda/attention/key_tile.cuh.
KernelBuilder gradient_kernel(std::string name, const gpu::FusedGradients& fused,
                              const GradientTile& tile) {
  KernelBuilder kernel =
      attention_kernel(std::move(name), fused.attention, {fused.dy, fused.dq, fused.dk, fused.dv});
  kernel.define("tile_rows", tile.queries());
  kernel.define("tile_keys", tile.keys());
  kernel.define("packed_y", gpu::has_aligned_quads(fused.attention.y));
  kernel.define("packed_dy", gpu::has_aligned_quads(fused.dy));
  return kernel;
}

}  // namespace

KernelCall attention_tiles(const gpu::FusedAttention& fused, const AttentionTile& tile) {
  KernelBuilder kernel = attention_kernel("attention/attention_tiles", fused);
  return finish_tiles(kernel, fused, tile, tile.shared_bytes());
}

KernelCall attention_tensor_tiles(const gpu::FusedAttention& fused, const AttentionTile& tile) {
  KernelBuilder kernel = attention_kernel("attention/attention_tensor_tiles", fused);
  kernel.define("format", tensor_format(fused.q.dtype));
  kernel.define("packed_y", gpu::has_aligned_runs(fused.y, 2));
  return finish_tiles(kernel, fused, tile,
                      (tile.queries() + tile.keys()) * tensor_row_bytes(fused.extents.key_width) +
                          tile.keys() * tensor_row_bytes(fused.extents.value_width));
}

KernelCall attention_gradients(const gpu::FusedGradients& fused, const GradientTile& tile) {
  KernelBuilder kernel = gradient_kernel("attention/attention_gradients", fused, tile);
  kernel.define("across", tile.across);
  kernel.define("quads", tile.quads);
  return finish_for_heads(kernel, fused.attention, 1, tile.threads(), tile.shared_bytes());
}

KernelCall attention_tensor_gradients(const gpu::FusedGradients& fused, const GradientTile& tile) {
  KernelBuilder kernel = gradient_kernel("attention/attention_tensor_gradients", fused, tile);
  const Attention::Extents& n = fused.attention.extents;
  kernel.define("format", tensor_format(fused.dy.dtype));
  const std::int64_t row_bytes = tensor_row_bytes(n.key_width) + tensor_row_bytes(n.value_width);
  return finish_for_heads(kernel, fused.attention, 1, tile.threads(),
                          (tile.keys() + tile.queries()) * row_bytes +
                              tile.keys() * tensor_row_bytes(tile.queries()) +
                              tile.queries() * kVectorBytes);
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

KernelCall attention_repair(const gpu::FusedAttention& fused, const View& log_totals) {
  KernelBuilder kernel = attention_kernel("attention/attention_repair", fused, {log_totals});
  const std::int64_t tiles = ceil_div(fused.extents.queries, kBlockThreads);
  return kernel.finish({element_count(fused.head_shape()) * tiles}, {kBlockThreads});
}

}  // namespace nk::cuda
