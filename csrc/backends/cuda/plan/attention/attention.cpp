#include <algorithm>
#include <limits>

#include "backends/cuda/plan/attention/kernels.h"
#include "backends/cuda/plan/attention/library_attention.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

using gpu::AttentionTile;
using gpu::GradientTile;

constexpr std::int64_t kMostAttentionScratch = 512 << 20;
// Two blocks of this size fit the largest processors.
constexpr std::int64_t kSharedBytesOfPair = 99 << 10;

bool has_large_shared_memory(const Target& target) {
  return target.capability == 90 || target.capability == 100;
}

// What a block may ask for on every card of that generation.
std::int64_t shared_bytes_per_block(const Target& target) {
  if (has_large_shared_memory(target)) return 227 << 10;
  return (target.capability >= 80 ? 99 : target.capability >= 70 ? 64 : 48) << 10;
}

std::optional<AttentionTile> choose_attention_tile(const Target& target,
                                                   const Attention::Extents& n) {
  // Eight queries by eight keys for each thread keep the multipliers busy, where a processor has
  // the shared memory for two such blocks, and there are enough of them.
  const AttentionTile large(n, 2, 8);
  if (has_large_shared_memory(target) && large.value_quads <= 2 &&
      large.shared_bytes() <= kSharedBytesOfPair && n.queries >= large.queries() &&
      n.batch * n.group * (n.queries / large.queries()) >= 2 * target.processors) {
    return large;
  }
  for (const std::int64_t keys : {8, 4, 2}) {
    const AttentionTile tile(n, 1, keys);
    if (tile.shared_bytes() <= std::min(shared_bytes_per_block(target), kSharedBytesOfPair))
      return tile;
  }
  return std::nullopt;
}

// The tensor cores take 16-bit rows that can be copied 16 bytes at a time.
bool suits_tensor_cores(const Target& target, const Attention& attention,
                        const gpu::AttentionViews& views) {
  const auto has_octets = [](const View& x) { return gpu::has_aligned_runs(x, 8); };
  return target.capability >= 80 && is_narrow_float(views.q.dtype) &&
         std::ranges::all_of(views.inputs.first(3), has_octets) &&
         (attention.pass == Attention::Pass::forward || has_octets(views.inputs[4]));
}

// Here our kernels are about as fast as cuDNN's, and need no planning for each new length.
bool is_short(const Attention& attention, const Attention::Extents& n) {
  return std::max(n.key_width, n.value_width) <= gpu::kWidestTiledHead &&
         (attention.pass == Attention::Pass::forward ? n.queries <= 64 || n.keys <= 256
                                                     : std::max(n.queries, n.keys) <= 128);
}

AttentionTile choose_tensor_tile(const Target& target, const Attention::Extents& n) {
  const AttentionTile large(n, 2, 8);
  const bool is_large = std::max(n.key_width, n.value_width) <= 64 &&
                        n.batch * n.group * (n.queries / large.queries()) >= 2 * target.processors;
  return is_large ? large : AttentionTile(n, 1, 8);
}

// Eight warps of 16 keys each. Wide heads leave registers for fewer queries.
GradientTile choose_tensor_gradient_tile(const Attention::Extents& n) {
  return {n, 16, 8, std::max(n.key_width, n.value_width) <= 64 ? 8 : 4};
}

std::optional<GradientTile> choose_gradient_tile(const Target& target,
                                                 const Attention::Extents& n) {
  const GradientTile large(n, 16, 8, 8);
  if (large.quads <= 16 && large.shared_bytes() <= shared_bytes_per_block(target) &&
      n.keys > large.keys() / 2 &&
      n.batch * n.group * ceil_div(n.keys, large.keys()) >= target.processors) {
    return large;
  }
  for (const GradientTile& tile :
       {GradientTile(n, 16, 4, 8), GradientTile(n, 16, 4, 4), GradientTile(n, 8, 4, 4)}) {
    if (tile.shared_bytes() <= shared_bytes_per_block(target)) return tile;
  }
  return std::nullopt;
}

}  // namespace

void add_steps(Plan& plan, const Attention& attention, const Views& operands) {
  const gpu::AttentionViews views(attention, operands);
  const bool on_tensor_cores = suits_tensor_cores(plan.target, attention, views);
  const bool skips_library = on_tensor_cores && is_short(attention, views.extents);
  if (!skips_library && add_library_attention(plan, attention, views)) return;
  const std::optional<AttentionTile> tile = on_tensor_cores
                                                ? choose_tensor_tile(plan.target, views.extents)
                                                : choose_attention_tile(plan.target, views.extents);
  const std::optional<GradientTile> gradient_tile =
      on_tensor_cores ? choose_tensor_gradient_tile(views.extents)
                      : choose_gradient_tile(plan.target, views.extents);
  const auto add = [&](KernelCall call) { plan.steps.push_back({std::move(call)}); };
  gpu::add_attention(plan, attention, views,
                     {.tile = tile,
                      .gradient_tile = gradient_tile,
                      .busy_workgroups = 2 * plan.target.processors,
                      .most_part_keys = kLongestFloat32Sum,
                      .most_gradient_tiles = std::numeric_limits<std::int64_t>::max(),
                      .most_scratch_bytes = kMostAttentionScratch,
                      .add_tiles =
                          [&](const auto& fused) {
                            add(on_tensor_cores ? attention_tensor_tiles(fused, *tile)
                                                : attention_tiles(fused, *tile));
                          },
                      .add_rows = [&](const auto& fused) { add(attention_rows(fused)); },
                      .add_merge = [&](const auto& merge) { add(attention_merge(merge)); },
                      .add_gradients =
                          [&](const auto& fused) {
                            add((on_tensor_cores ? attention_tensor_gradients
                                                 : attention_gradients)(fused, *gradient_tile));
                          }});
}

}  // namespace nk::cuda
