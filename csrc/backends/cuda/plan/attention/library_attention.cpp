#include "backends/cuda/plan/attention/library_attention.h"

#include <algorithm>
#include <limits>

#include "backends/cuda/plan/attention/kernels.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

// In 16-bit elements.
constexpr std::int64_t kRowAlignment = kVectorBytes / 2;
// The batch and the heads are axes of cuDNN's grids.
constexpr std::int64_t kLongestGridAxis = 65535;

// One stride for axes [first, last), if they nest as those of a row-major array do.
std::optional<std::int64_t> nested_stride(const View& x, std::size_t first, std::size_t last) {
  std::int64_t stride = 0;
  std::int64_t count = 1;
  for (std::size_t axis = last; axis-- > first; count *= x.shape[axis]) {
    if (x.shape[axis] == 1) continue;
    if (count == 1) stride = x.strides[axis];
    if (x.strides[axis] != stride * count) return std::nullopt;
  }
  return stride;
}

// The last batch axis and the group make the heads. Nothing if the strides do not allow that.
std::optional<Operand> as_heads(const View& x) {
  const std::size_t heads = x.shape.size() - 4;
  const std::array<std::size_t, 5> bounds{0, heads, heads + 2, heads + 3, heads + 4};
  Operand result{x.dtype, Dims(4, 1), Dims(4, 1), x.aligned};
  // An axis of one entry is given the stride that it would have around the later ones.
  std::int64_t span = 1;
  for (std::size_t axis = 4; axis-- > 0;) {
    const std::optional<std::int64_t> stride = nested_stride(x, bounds[axis], bounds[axis + 1]);
    if (!stride) return std::nullopt;
    result.shape[axis] = element_count(slice(x.shape, bounds[axis], bounds[axis + 1]));
    result.strides[axis] = result.shape[axis] == 1 ? span : *stride;
    span = std::max(span, result.shape[axis] * result.strides[axis]);
  }
  return result;
}

bool is_fit_for_library(const View& x) {
  const std::optional<Operand> heads = as_heads(x);
  const auto is_aligned = [](std::int64_t step) { return step > 0 && step % kRowAlignment == 0; };
  return heads && x.aligned && heads->strides[3] == 1 &&
         std::all_of(heads->strides.begin(), heads->strides.end() - 1, is_aligned) &&
         reach(x.shape, x.strides).highest <= std::numeric_limits<std::int32_t>::max();
}

bool library_takes(const Attention& attention, const gpu::AttentionViews& views) {
  const Attention::Extents& n = views.extents;
  const std::int64_t key_heads = views.q.shape[views.q.shape.size() - 4];
  const std::int64_t width = std::max(n.key_width, n.value_width);
  // A negative diagonal leaves queries with no key.
  return is_narrow_float(views.q.dtype) && views.masks.empty() && attention.diagonal(n) >= 0 &&
         n.queries > gpu::kFewQueries && n.keys > 1 && n.key_width % kRowAlignment == 0 &&
         n.value_width % kRowAlignment == 0 && width <= 256 &&
         std::max(n.batch / key_heads, key_heads * n.group) <= kLongestGridAxis &&
         n.batch * n.group * std::max(n.queries, n.keys) * width <=
             std::numeric_limits<std::int32_t>::max();
}

// Gathers a call's tensors in the order of their roles, through scratch where they are not fit.
class LibraryAttentionCall {
 public:
  LibraryAttentionCall(Plan& plan, const Attention& attention, const Attention::Extents& n)
      : plan_(plan), call_{{attention.pass, attention.causal}} {
    if (attention.diagonal(n) == 0) call_.problem.causal = Attention::Causal::top_left;
  }

  void read(const View& x) {
    if (is_fit_for_library(x)) return pass(x);
    plan_.add_copy(scratch(x.dtype, x.shape), x);
  }
  void write(const View& x) {
    if (is_fit_for_library(x)) return pass(x);
    copies_.emplace_back(x, scratch(x.dtype, x.shape));
  }
  View scratch(DType dtype, const Dims& shape) {
    View x = plan_.add_scratch(dtype, shape);
    pass(x);
    return x;
  }

  void finish() {
    plan_.steps.push_back({std::move(call_)});
    for (const auto& [destination, source] : copies_) plan_.add_copy(destination, source);
  }

 private:
  void pass(const View& x) {
    call_.problem.tensors.push_back(as_heads(x).value());
    call_.slots.push_back(x.slot);
  }

  Plan& plan_;
  LibraryAttention call_;
  std::vector<std::pair<View, View>> copies_;
};

Map sum_of_statistics() {
  Program program;
  const ValueId largest = program.input(0, DType::float32);
  program.outputs.push_back(
      program.apply(ScalarOp::add, largest, program.input(1, DType::float32)));
  return {std::move(program)};
}

}  // namespace

bool add_library_attention(Plan& plan, const Attention& attention,
                           const gpu::AttentionViews& views) {
  if (!plan.target.has_library_attention || !library_takes(attention, views)) return false;
  const gpu::FusedAttention fused = fused_attention(attention, views);
  const std::size_t last = views.q.shape.size() - 1;
  const Dims per_query = narrowed(views.q, last, 0, 1).shape;
  LibraryAttentionCall call(plan, attention, views.extents);
  for (const View& x : {views.q, views.k, views.v}) call.read(x);
  if (attention.pass == Attention::Pass::forward) {
    call.write(fused.y);
    const View log_totals = call.scratch(DType::float32, per_query);
    call.finish();
    plan.steps.push_back({attention_repair(fused, log_totals)});
    return true;
  }
  call.read(fused.y);
  const View& statistics = fused.statistics.value();
  plan.add(sum_of_statistics(), {call.scratch(DType::float32, per_query)},
           {narrowed(statistics, last, 0, 1), narrowed(statistics, last, 1, 1)});
  call.read(views.inputs[4]);
  for (const View& gradient : views.outputs) call.write(gradient);
  call.scratch(DType::float32, per_query);
  call.scratch(DType::float32, views.q.shape);
  call.finish();
  return true;
}

}  // namespace nk::cuda
