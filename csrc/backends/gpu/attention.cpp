#include "backends/gpu/attention.h"

#include <algorithm>

namespace nk::gpu {
namespace {

// Past this, a row's sums would not fit the threads.
constexpr std::int64_t kWidestRowHead = 256;
constexpr std::int64_t kFewestTiledPartKeys = 256;
// One thread adds up a row's parts.
constexpr std::int64_t kMostAttentionParts = 4096;

std::size_t output_count(const Views& operands) {
  return std::ranges::count_if(operands,
                               [](const View& x) { return x.slot.group == Slot::Group::output; });
}

// Scratch with a row for each query, in which `parts` runs of `width` follow one another. The view
// is of the first run.
View add_part_rows(Plan& plan, Dims shape, std::int64_t parts, std::int64_t width) {
  shape.back() = parts * width;
  return narrowed(plan.add_scratch(DType::float32, shape), shape.size() - 1, 0, width);
}

bool suits_tiles(const Attention& attention, const AttentionViews& views) {
  // The library's products use the tensor cores where they may.
  const bool wants_library =
      views.q.dtype == DType::float32 && attention.precision == Precision::tf32;
  return !wants_library &&
         std::max(views.extents.key_width, views.extents.value_width) <= kWidestTiledHead;
}

// Where the last queries see the most keys, starting with those leaves no long workgroup for the
// end. A section just fills the device twice, so that a head's tiles still share its keys in cache.
std::int64_t section_size(const FusedAttention& fused, const AttentionKernels& kernels) {
  const std::int64_t count = element_count(fused.head_shape()) * fused.parts;
  const std::int64_t workgroups = count * ceil_div(fused.extents.queries, kernels.tile->queries());
  return ceil_div(count, std::max<std::int64_t>(workgroups / (2 * kernels.busy_workgroups), 1));
}

// False, with nothing added, where no fused kernel suits.
bool add_fused(Plan& plan, const Attention& attention, const AttentionViews& views,
               const AttentionKernels& kernels) {
  const Attention::Extents& n = views.extents;
  const bool by_rows = n.queries <= kFewQueries;
  if (by_rows ? std::max(n.key_width, n.value_width) > kWidestRowHead
              : !suits_tiles(attention, views) || !kernels.tile) {
    return false;
  }

  std::int64_t part_keys = kRowKernelKeys;
  if (!by_rows) {
    const std::int64_t tiles = n.batch * n.group * ceil_div(n.queries, kernels.tile->queries());
    const std::int64_t splits = std::max<std::int64_t>(
        std::min(kernels.busy_workgroups / tiles, n.keys / kFewestTiledPartKeys), 1);
    part_keys = round_up(ceil_div(n.keys, splits), kernels.tile->keys());
    if (part_keys > kernels.most_part_keys) return false;
  }
  const std::int64_t parts = ceil_div(n.keys, part_keys);
  const std::int64_t rows = n.batch * n.group * n.queries;
  if (parts > kMostAttentionParts ||
      (parts > 1 && rows * parts * (n.value_width + 2) * 4 > kernels.most_scratch_bytes)) {
    return false;
  }

  FusedAttention fused = fused_attention(attention, views);
  const View y = fused.y;
  const std::optional<View> statistics = fused.statistics;
  fused.parts = parts;
  fused.part_keys = part_keys;
  if (!by_rows) {
    fused.section = section_size(fused, kernels);
    add_mask_verdicts(plan, fused, *kernels.tile);
  }
  const auto& add_kernel = by_rows ? kernels.add_rows : kernels.add_tiles;
  if (parts == 1) {
    add_kernel(fused);
    return true;
  }
  const View partial_statistics = add_part_rows(plan, y.shape, parts, 2);
  fused.y = add_part_rows(plan, y.shape, parts, n.value_width);
  fused.statistics = partial_statistics;
  add_kernel(fused);
  kernels.add_merge({y, statistics, fused.y, partial_statistics, parts, attention.is_literal});
  return true;
}

}  // namespace

AttentionViews::AttentionViews(const Attention& attention, const Views& operands)
    : outputs(std::span(operands).first(output_count(operands))),
      inputs(std::span(operands).subspan(outputs.size())),
      masks(inputs.subspan(attention.first_mask())),
      q(inputs[0]),
      k(inputs[1]),
      v(inputs[2]),
      extents(Attention::extents(q, v)) {}

FusedAttention fused_attention(const Attention& attention, const AttentionViews& views) {
  const bool is_forward = attention.pass == Attention::Pass::forward;
  FusedAttention fused{.y = is_forward ? views.outputs[0] : views.inputs[3],
                       .q = views.q,
                       .k = views.k,
                       .v = views.v,
                       .is_literal = attention.is_literal,
                       .extents = views.extents,
                       .diagonal = attention.diagonal(views.extents),
                       .parts = 1,
                       .part_keys = views.extents.keys};
  if (views.outputs.size() > 1) fused.statistics = is_forward ? views.outputs[1] : views.inputs[5];
  for (const View& mask : views.masks)
    (mask.dtype == DType::bool_ ? fused.keep : fused.bias) = mask;
  return fused;
}

AttentionTile::AttentionTile(const Attention::Extents& extents, std::int64_t row_quads,
                             std::int64_t thread_keys)
    : row_quads(row_quads),
      thread_keys(thread_keys),
      value_quads(ceil_div(extents.value_width, 4 * kAcross)),
      key_quads(ceil_div<std::int64_t>(extents.key_width, 4)) {}

std::int64_t AttentionTile::shared_bytes() const {
  const std::int64_t key_step = key_quads | 1;
  const std::int64_t block_step = std::max(key_step, value_quads * kAcross);
  return kVectorBytes * (queries() * key_step + keys() * (block_step + row_quads * kDown + 1));
}

void add_attention(Plan& plan, const Attention& attention, const AttentionViews& views,
                   const AttentionKernels& kernels) {
  const bool is_fused =
      compute_dtype(views.q.dtype) == DType::float32 &&
      (attention.pass == Attention::Pass::forward
           ? add_fused(plan, attention, views, kernels)
           : suits_tiles(attention, views) && add_fused_gradients(plan, attention, views, kernels));
  if (!is_fused) add_attention_blocks(plan, attention, views, kernels.most_scratch_bytes);
}

bool has_aligned_runs(const View& view, std::int64_t length) {
  return view.aligned && view.strides.back() == 1 && view.shape.back() % length == 0 &&
         std::all_of(view.strides.begin(), view.strides.end() - 1,
                     [length](std::int64_t stride) { return stride % length == 0; });
}

}  // namespace nk::gpu
