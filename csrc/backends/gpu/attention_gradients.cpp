#include <algorithm>

#include "backends/gpu/attention.h"

namespace nk::gpu {
namespace {

// A thread adds up a key's gradient one query at a time, which is accurate to 1e-5 up to here.
constexpr std::int64_t kMostSummedQueries = 1 << 16;
// With more queries for each of a few workgroups, products fill the device better.
constexpr std::int64_t kMostQueriesWhenIdle = 512;

// Where the kernel puts the terms of a gradient, and the step that then adds them up.
class GradientTerms {
 public:
  // The kernel has `heads`, of which a group may share the gradient, and `parts` for each.
  GradientTerms(Plan& plan, const View& gradient, const Dims& heads, std::int64_t parts)
      : gradient_(gradient), terms_(gradient), parts_(parts) {
    const std::size_t last = gradient.shape.size() - 1;
    Dims shape = gradient.shape;
    shape[last - 2] = heads.back();
    is_direct_ = parts == 1 && shape == gradient.shape && gradient.dtype == DType::float32 &&
                 has_aligned_quads(gradient);
    if (is_direct_) return;
    shape[last] = parts * padded_width();
    terms_ = narrowed(plan.add_scratch(DType::float32, shape), last, 0, gradient.shape[last]);
  }

  const View& terms() const { return terms_; }

  void add_sum(Plan& plan) const {
    if (is_direct_) return;
    if (parts_ == 1 && terms_.shape == gradient_.shape) return plan.add_copy(gradient_, terms_);
    const std::size_t group = gradient_.shape.size() - 3;
    View terms = terms_;
    terms.shape = gradient_.shape;
    terms.shape.push_back(parts_ > 1 ? parts_ : terms_.shape[group]);
    terms.strides.push_back(parts_ > 1 ? padded_width() : terms_.strides[group]);
    plan.add(Reduce{Reduction::sum, cast_program(DType::float32, DType::float32),
                    cast_program(DType::float32, gradient_.dtype)},
             {gradient_}, {terms});
  }

 private:
  std::int64_t padded_width() const { return round_up<std::int64_t>(gradient_.shape.back(), 4); }

  View gradient_;
  View terms_;
  std::int64_t parts_;
  bool is_direct_;
};

}  // namespace

GradientTile::GradientTile(const Attention::Extents& extents, std::int64_t across,
                           std::int64_t thread_keys, std::int64_t thread_queries)
    : across(across),
      thread_keys(thread_keys),
      thread_queries(thread_queries),
      quads(ceil_div(std::max(extents.key_width, extents.value_width), 4 * kDown) * kDown) {}

// Each side has its keys, its queries and their products. Each thread also shows one number.
std::int64_t GradientTile::shared_bytes() const {
  const std::int64_t side = (keys() + queries()) * (quads + 1) + queries() * (keys() / 4 + 1);
  return 2 * side * kVectorBytes + 4 * threads();
}

bool add_fused_gradients(Plan& plan, const Attention& attention, const AttentionViews& views,
                         const AttentionKernels& kernels) {
  if (!kernels.gradient_tile) return false;
  const GradientTile& tile = *kernels.gradient_tile;
  const Attention::Extents& n = views.extents;
  const std::int64_t heads = n.batch * n.group;
  const std::int64_t key_tiles = ceil_div(n.keys, tile.keys());
  const std::int64_t row_bytes = tile.quads * kVectorBytes;

  // Each part costs a copy of dq, so there are only enough to fill the device a few times.
  std::int64_t wanted = ceil_div(kernels.busy_workgroups * 384 / tile.threads(), heads);
  const std::int64_t affordable = kernels.most_scratch_bytes / (heads * n.queries * row_bytes);
  const std::int64_t part_tiles =
      ceil_div(key_tiles, std::max<std::int64_t>(std::min(wanted, affordable), 1));
  const std::int64_t parts = ceil_div(key_tiles, part_tiles);
  const bool leaves_device_idle =
      4 * heads * parts < kernels.busy_workgroups && n.queries > kMostQueriesWhenIdle;
  const bool needs_scratch = n.group > 1 || !std::ranges::all_of(views.outputs, [](const View& x) {
                               return x.dtype == DType::float32 && has_aligned_quads(x);
                             });
  if (leaves_device_idle || n.queries > kMostSummedQueries ||
      part_tiles * ceil_div(n.queries, tile.queries()) > kernels.most_gradient_tiles ||
      (needs_scratch &&
       heads * std::max(n.queries, n.keys) * row_bytes > kernels.most_scratch_bytes)) {
    return false;
  }

  FusedAttention fused = fused_attention(attention, views);
  fused.parts = parts;
  const GradientTerms dq(plan, views.outputs[0], fused.head_shape(), parts);
  const GradientTerms dk(plan, views.outputs[1], fused.head_shape(), 1);
  const GradientTerms dv(plan, views.outputs[2], fused.head_shape(), 1);
  kernels.add_gradients({fused, views.inputs[4], dq.terms(), dk.terms(), dv.terms()});
  for (const GradientTerms* gradient : {&dq, &dk, &dv}) gradient->add_sum(plan);
  return true;
}

}  // namespace nk::gpu
