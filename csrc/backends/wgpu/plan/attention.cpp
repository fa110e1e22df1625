#include "backends/gpu/attention.h"

#include <algorithm>
#include <numeric>

#include "backends/wgpu/plan/kernels.h"
#include "backends/wgpu/plan/products/gemm_tile.h"
#include "backends/wgpu/shader/axes.h"

namespace nk::wgpu {
namespace {

using gpu::AttentionTile;
using gpu::GradientTile;

constexpr std::int64_t kTileThreads = AttentionTile::kDown * AttentionTile::kAcross;
constexpr std::int64_t kMostAttentionScratch = 512 << 20;
constexpr std::int64_t kMostScoresOfNarrowTiles = 1 << 23;
// lavapipe ends a thread's loops after 65,535 rounds in all.
constexpr std::int64_t kMostRounds = 60000;

std::optional<AttentionTile> choose_attention_tile(const Context& context,
                                                   const Attention::Extents& n) {
  // It takes over a minute to compile a shader of tiles.
  if (context.adapter().is_swiftshader()) return std::nullopt;
  // Each thread also has a quad through which it shows the others its maxima, and all share a flag.
  const std::int64_t room =
      context.limits().maxComputeWorkgroupStorageSize - (kTileThreads + 1) * kVectorBytes;
  for (const std::int64_t keys : {8, 6, 4, 3}) {
    if (const AttentionTile tile(n, 1, keys); tile.shared_bytes() <= room) return tile;
  }
  return std::nullopt;
}

std::optional<GradientTile> choose_gradient_tile(const Context& context, const Attention& attention,
                                                 const gpu::AttentionViews& views) {
  if (context.adapter().is_swiftshader()) return std::nullopt;
  const auto operands = views.outputs.size() + views.inputs.size();
  if (operands > context.limits().maxStorageBuffersPerShaderStage) return std::nullopt;
  const Attention::Extents& n = views.extents;
  const std::int64_t room = context.limits().maxComputeWorkgroupStorageSize;
  if (const GradientTile tile(n, 16, 4, 4); tile.shared_bytes() <= room) return tile;
  // The narrow tile multiplies more slowly than products do. It gains only by saving their
  // launches, or by skipping more of what the diagonal hides.
  const GradientTile narrow(n, 8, 4, 4);
  const bool gains = attention.causal != Attention::Causal::none ||
                     n.batch * n.group * n.queries * n.keys <= kMostScoresOfNarrowTiles;
  return gains && narrow.shared_bytes() <= room ? std::optional(narrow) : std::nullopt;
}

std::int64_t most_gradient_tiles(const GradientTile& tile) {
  return kMostRounds / (tile.quads + tile.queries() + tile.keys());
}

std::int64_t most_part_keys(const AttentionTile& tile) {
  return kMostRounds / (tile.key_quads + tile.keys() + 8) * tile.keys();
}

// Declares operands through kernels_wgsl/attention/matrix.wgsl, and finds them at one head.
class HeadMatrices {
 public:
  HeadMatrices(Shader& shader, const Dims& shape)
      : shader_(shader), heads_(shader, "heads", shape, 0, shape.size()) {}

  void write(const std::string& name, const View& view, std::int64_t lanes = 1) {
    shader_.write(name, view, lanes);
    declare(name, view);
  }
  void read(const std::string& name, const View& view, std::int64_t lanes = 1) {
    shader_.read(name, view, lanes);
    declare(name, view);
  }
  void read_quads(const std::string& name, const View& view) {
    const bool is_packed = gpu::has_aligned_quads(view);
    read(name, view, is_packed ? 4 : 1);
    shader_.include("attention/quads.wgsl", {{"name", name},
                                             {"dtype", text(view.dtype)},
                                             {"width", digits(view.shape.back())},
                                             {"packed", digits(is_packed)}});
  }

 private:
  void declare(const std::string& name, const View& view) {
    heads_.locate(name, view);
    shader_.parameter(name + "_row", view.strides[view.strides.size() - 2]);
    shader_.parameter(name + "_column", view.strides.back());
    shader_.include("attention/matrix.wgsl", {{"name", name}});
  }

  Shader& shader_;
  Axes heads_;
};

// Declares kernels_wgsl/attention/head.wgsl. The caller declares y and the statistics.
void declare_head(Shader& shader, HeadMatrices& matrices, const gpu::FusedAttention& fused) {
  matrices.read_quads("q", fused.q);
  matrices.read_quads("k", fused.k);
  matrices.read_quads("v", fused.v);
  if (fused.bias) matrices.read("bias", *fused.bias);
  if (fused.keep) matrices.read("keep", *fused.keep);
  if (fused.verdicts) matrices.read("verdicts", *fused.verdicts);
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
                                         {"has_verdicts", digits(fused.verdicts.has_value())}});
}

void declare_forward_head(Shader& shader, const gpu::FusedAttention& fused) {
  HeadMatrices matrices(shader, fused.head_shape());
  matrices.write("y", fused.y);
  if (fused.statistics) matrices.write("statistics", *fused.statistics);
  declare_head(shader, matrices, fused);
  shader.include("attention/results.wgsl",
                 {{"has_statistics", digits(fused.statistics.has_value())},
                  {"is_partial", digits(fused.parts > 1)}});
}

void add_attention_tiles(Plan& plan, const gpu::FusedAttention& fused, const AttentionTile& tile) {
  const auto fetches = [](std::int64_t quads) { return digits(ceil_div(quads, kTileThreads)); };
  Shader shader(plan);
  declare_forward_head(shader, fused);
  shader.parameter("section", fused.section);
  shader.parameter("judged_queries", fused.judged_queries);
  shader.include(
      "attention/tiles.wgsl",
      {{"has_masks", digits(fused.bias || fused.keep)},
       {"has_verdicts", digits(fused.verdicts.has_value())},
       {"largest_tame", digits(gpu::kLargestTame)},
       {"far_below", digits(gpu::kFarBelow)},
       {"unrolled_quads", digits(std::gcd(tile.key_quads, 4))},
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
  declare_forward_head(shader, fused);
  shader.include("attention/rows.wgsl", {{"threads", digits(gpu::kRowKernelKeys)},
                                         {"columns", digits(power_of_two_above(quads))},
                                         {"is_literal", digits(fused.is_literal)}});
  shader.dispatch(element_count(fused.head_shape()) * fused.parts * fused.extents.queries);
}

void add_attention_gradients(Plan& plan, const gpu::FusedGradients& fused,
                             const GradientTile& tile) {
  const gpu::FusedAttention& attention = fused.attention;
  Shader shader(plan);
  HeadMatrices matrices(shader, attention.head_shape());
  matrices.write("dq", fused.dq, 4);
  matrices.write("dk", fused.dk, 4);
  matrices.write("dv", fused.dv, 4);
  matrices.read_quads("y", attention.y);
  matrices.read_quads("dy", fused.dy);
  matrices.read("statistics", attention.statistics.value());
  declare_head(shader, matrices, attention);
  const std::int64_t row_threads = tile.threads() / tile.queries();
  shader.include("attention/gradients.wgsl", {{"across", digits(tile.across)},
                                              {"quads", digits(tile.quads)},
                                              {"columns", digits(tile.quads / GradientTile::kDown)},
                                              {"row_threads", digits(row_threads)},
                                              {"fetches", digits(tile.quads / row_threads)},
                                              {"dq_rows", digits(tile.queries() / tile.across)}});
  shader.dispatch(element_count(attention.head_shape()) * attention.parts);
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
  const std::optional<GradientTile> gradient_tile =
      choose_gradient_tile(plan.runtime.context, attention, views);
  gpu::add_attention(
      plan, attention, views,
      {.tile = tile,
       .gradient_tile = gradient_tile,
       .busy_workgroups = busy_workgroups(plan.runtime.context),
       .most_part_keys = tile ? most_part_keys(*tile) : 0,
       .most_gradient_tiles = gradient_tile ? most_gradient_tiles(*gradient_tile) : 0,
       .most_scratch_bytes = most_bytes,
       .add_tiles = [&](const auto& fused) { add_attention_tiles(plan, fused, *tile); },
       .add_rows = [&](const auto& fused) { add_attention_rows(plan, fused); },
       .add_merge = [&](const auto& merge) { add_attention_merge(plan, merge); },
       .add_gradients =
           [&](const auto& fused) { add_attention_gradients(plan, fused, *gradient_tile); }});
}

}  // namespace nk::wgpu
