#include "backends/gpu/attention.h"

#include <algorithm>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {
namespace {

using gpu::AttentionTile;

constexpr std::int64_t kTileThreads = AttentionTile::kDown * AttentionTile::kAcross;
constexpr std::int64_t kMostAttentionScratch = 512 << 20;

std::optional<AttentionTile> choose_attention_tile(const Context& context,
                                                   const Attention::Extents& n) {
  // Each thread also has a quad through which it shows the others its maxima, and all share a flag.
  const std::int64_t room =
      context.limits().maxComputeWorkgroupStorageSize - (kTileThreads + 1) * kVectorBytes;
  for (const std::int64_t keys : {8, 6, 4, 3}) {
    if (const AttentionTile tile(n, 1, keys); tile.shared_bytes() <= room) return tile;
  }
  return std::nullopt;
}

// lavapipe ends a thread's loops after 65,535 rounds in all.
std::int64_t most_part_keys(const AttentionTile& tile) {
  constexpr std::int64_t kMostRounds = 60000;
  return kMostRounds / (tile.key_quads + tile.keys() + 8) * tile.keys();
}

// Declares kernels_wgsl/attention/matrix.wgsl.
void declare_head_matrix(Shader& shader, Axes& heads, const std::string& name, const View& view) {
  heads.locate(name, view);
  shader.parameter(name + "_row", view.strides[view.strides.size() - 2]);
  shader.parameter(name + "_column", view.strides.back());
  shader.include("attention/matrix.wgsl", {{"name", name}});
}

// Declares kernels_wgsl/attention/head.wgsl.
void declare_head(Shader& shader, const gpu::FusedAttention& fused) {
  const Dims shape = fused.head_shape();
  Axes heads(shader, "heads", shape, 0, shape.size());
  const auto write = [&](const std::string& name, const View& view) {
    shader.write(name, view);
    declare_head_matrix(shader, heads, name, view);
  };
  const auto read = [&](const std::string& name, const View& view, std::int64_t lanes) {
    shader.read(name, view, lanes);
    declare_head_matrix(shader, heads, name, view);
  };
  const auto read_quads = [&](const std::string& name, const View& view) {
    const bool is_packed = gpu::has_aligned_quads(view);
    read(name, view, is_packed ? 4 : 1);
    shader.include("attention/quads.wgsl", {{"name", name},
                                            {"dtype", text(view.dtype)},
                                            {"width", digits(view.shape.back())},
                                            {"packed", digits(is_packed)}});
  };
  write("y", fused.y);
  if (fused.statistics) write("statistics", *fused.statistics);
  read_quads("q", fused.q);
  read_quads("k", fused.k);
  read_quads("v", fused.v);
  if (fused.bias) read("bias", *fused.bias, 1);
  if (fused.keep) read("keep", *fused.keep, 1);
  shader.scalar("scale", 0, DType::float32);
  if (fused.is_literal) shader.scalar("fill", 1, DType::float32);
  shader.parameter("queries", fused.extents.queries);
  shader.parameter("keys", fused.extents.keys);
  shader.parameter("diagonal", fused.diagonal);
  shader.parameter("parts", fused.parts);
  shader.parameter("part_keys", fused.part_keys);
  shader.include("attention/weights.wgsl", {{"is_literal", digits(fused.is_literal)}});
  shader.include("attention/head.wgsl", {{"key_width", digits(fused.extents.key_width)},
                                         {"value_width", digits(fused.extents.value_width)},
                                         {"has_statistics", digits(fused.statistics.has_value())},
                                         {"has_bias", digits(fused.bias.has_value())},
                                         {"has_keep", digits(fused.keep.has_value())},
                                         {"is_literal", digits(fused.is_literal)},
                                         {"is_partial", digits(fused.parts > 1)}});
}

void add_attention_tiles(Plan& plan, const gpu::FusedAttention& fused, const AttentionTile& tile) {
  const auto fetches = [](std::int64_t quads) { return digits(ceil_div(quads, kTileThreads)); };
  Shader shader(plan);
  declare_head(shader, fused);
  shader.include(
      "attention/tiles.wgsl",
      {{"has_masks", digits(fused.bias || fused.keep)},
       {"thread_keys", digits(tile.thread_keys)},
       {"value_quads", digits(tile.value_quads)},
       {"key_fetches", fetches(tile.keys() * tile.key_quads)},
       {"value_fetches", fetches(tile.keys() * tile.value_quads * AttentionTile::kAcross)}});
  shader.dispatch(element_count(fused.head_shape()) * fused.parts *
                  ceil_div(fused.extents.queries, tile.queries()));
}

void add_attention_rows(Plan& plan, const gpu::FusedAttention& fused) {
  const std::int64_t quads = ceil_div<std::int64_t>(fused.extents.value_width, 4);
  Shader shader(plan);
  declare_head(shader, fused);
  shader.include("attention/rows.wgsl", {{"threads", digits(gpu::kRowKernelKeys)},
                                         {"columns", digits(power_of_two_above(quads))},
                                         {"is_literal", digits(fused.is_literal)}});
  shader.dispatch(element_count(fused.head_shape()) * fused.parts * fused.extents.queries);
}

void add_attention_merge(Plan& plan, const gpu::AttentionMerge& merge) {
  const Dims& shape = merge.y.shape;
  Shader shader(plan);
  Axes rows(shader, "rows", shape, 0, shape.size() - 1);
  const auto write = [&](const std::string& name, const View& view) {
    shader.write(name, view);
    rows.locate(name, view);
    shader.parameter(name + "_column", view.strides.back());
  };
  write("y", merge.y);
  if (merge.statistics) write("statistics", *merge.statistics);
  shader.read("sums", merge.partial_y);
  shader.read("measures", merge.partial_statistics);
  shader.parameter("width", shape.back());
  shader.parameter("parts", merge.parts);
  shader.include("attention/weights.wgsl", {{"is_literal", digits(merge.is_literal)}});
  shader.include("attention/merge.wgsl",
                 {{"has_statistics", digits(merge.statistics.has_value())}});
  shader.dispatch(ceil_div(element_count(shape), kWorkgroupSize));
}

}  // namespace

void add_steps(Plan& plan, const Attention& given, const Views& operands) {
  // No precision but the full one exists here.
  Attention attention = given;
  attention.precision = Precision::full;
  const gpu::AttentionViews views(attention, operands);
  const std::int64_t most_bytes =
      std::min(kMostAttentionScratch, static_cast<std::int64_t>(plan.runtime.largest_block()));
  // The fused kernels count keys in an i32, and read a float mask as f32.
  const auto is_wide = [](const View& mask) { return mask.dtype == DType::float64; };
  if (std::ranges::any_of(views.masks, is_wide) ||
      views.extents.queries + views.extents.keys > INT32_MAX / 2) {
    return gpu::add_attention_blocks(plan, attention, views, most_bytes);
  }
  const std::optional<AttentionTile> tile =
      choose_attention_tile(plan.runtime.context, views.extents);
  gpu::add_attention(
      plan, attention, views,
      {.tile = tile,
       .busy_workgroups = busy_workgroups(plan.runtime.context),
       .most_part_keys = tile ? most_part_keys(*tile) : 0,
       .most_scratch_bytes = most_bytes,
       .add_tiles = [&](const auto& fused) { add_attention_tiles(plan, fused, *tile); },
       .add_rows = [&](const auto& fused) { add_attention_rows(plan, fused); },
       .add_merge = [&](const auto& merge) { add_attention_merge(plan, merge); }});
}

}  // namespace nk::wgpu
