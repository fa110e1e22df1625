#include "ops/nn/attention.h"

#include <algorithm>
#include <cmath>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/result.h"
#include "ops/lowering/shapes.h"

namespace nk::nn {
namespace {

// The checked arguments of a call, and the shapes that they give.
class AttentionCall {
 public:
  AttentionCall(const Array& q, const Array& k, const Array& v, const AttentionOptions& options)
      : q_(q),
        k_(k),
        v_(v),
        options_(options),
        dtype_(common_float_dtype(kOp, {&q, &k, &v})),
        has_heads_(std::max({q.ndim(), k.ndim(), v.ndim()}) > 2) {
    check_matrices();
    find_heads();
    if (options.mask) check_mask(*options.mask);
    if (options.needs_equal_lengths && length(q) != length(k)) {
      fail<ValueError>(kOp, ": causal=True needs as many queries as keys, not ", length(q), " and ",
                       length(k), "; pass causal='bottom_right' if the queries are the last ",
                       "positions, as with a cache, or 'top_left' if they are the first");
    }
  }

  Result y() const { return like(q_, query_shape(v_.shape().back())); }
  Result statistics() const { return {kOp, q_.device(), compute_dtype(dtype_), query_shape(2)}; }

  void forward(const Array& y, const Array* statistics) const {
    if (length(k_) == 0 || y.size() == 0) {
      assign(y, 0, kOp);
      if (statistics != nullptr) assign(*statistics, 0, kOp);
      return;
    }
    Launch launch(kind(Attention::Pass::forward));
    launch.output(grouped(y));
    if (statistics != nullptr) launch.output(grouped(*statistics));
    run(launch, {});
  }

  AttentionGradients backward(const Array& dy, const Attended& attended) const {
    check_like(dy, y());
    check_like(attended.y, y());
    check_like(attended.statistics, statistics());
    const AttentionGradients gradients{like(q_, query_shape(q_.shape().back())).allocate(),
                                       like(k_, key_shape(k_)).allocate(),
                                       like(v_, key_shape(v_)).allocate()};
    if (length(k_) == 0 || dy.size() == 0) {
      for (const Array* x : {&gradients.dq, &gradients.dk, &gradients.dv}) assign(*x, 0, kOp);
      return gradients;
    }
    // With no features, these two stand in for the empty gradients.
    const auto target = [&](const Array& x) {
      if (x.size() > 0) return x;
      return empty(spliced(x.shape(), x.ndim() - 1, {1}, 1), dtype_, x.device());
    };
    const Array dq = target(gradients.dq);
    const Array dk = target(gradients.dk);
    Launch launch(kind(Attention::Pass::backward));
    launch.output(grouped(dq)).output(shared(dk)).output(shared(gradients.dv));
    run(launch, {&attended.y, &dy, &attended.statistics});
    return gradients;
  }

 private:
  static constexpr std::string_view kOp = "attention";

  static std::int64_t length(const Array& x) { return x.shape()[x.ndim() - 2]; }
  static std::int64_t heads(const Array& x) { return x.ndim() < 3 ? 1 : x.shape()[x.ndim() - 3]; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... rule) const {
    fail<ValueError>(kOp, ": q ", q_.shape(), ", k ", k_.shape(), " and v ", v_.shape(),
                     " must be (..., heads, length, dim)", rule...);
  }

  void check_matrices() const {
    if (std::min({q_.ndim(), k_.ndim(), v_.ndim()}) < 2) refuse(", or at least (length, dim)");
    if (q_.shape().back() != k_.shape().back()) refuse(", with one dim for q and k");
    if (length(k_) != length(v_)) refuse(", with one length for k and v");
  }

  void find_heads() {
    for (const Array* x : {&q_, &k_, &v_}) {
      if (x->ndim() > 3)
        batch_ = broadcast_shapes(kOp, batch_, slice(x->shape(), 0, x->ndim() - 3));
    }
    key_heads_ = heads(k_) == 1 ? heads(v_) : heads(k_);
    if (heads(v_) != 1 && heads(v_) != key_heads_) refuse(", with as many heads for k as for v");
    query_heads_ = heads(q_) == 1 ? key_heads_ : heads(q_);
    if (key_heads_ == 0 ? query_heads_ != 0 : query_heads_ % key_heads_ != 0) {
      refuse(", with q's ", query_heads_, " heads a multiple of the ", key_heads_,
             " of k and v; transpose arrays whose length comes before their heads");
    }
  }

  void check_mask(const Array& mask) const {
    check_same_device(kOp, q_.device(), mask.device());
    if (mask.dtype() != DType::bool_ && !is_float(mask.dtype())) {
      fail<TypeError>(kOp, ": mask must hold bools, which keep the scores where they are True, or ",
                      "floats, which are added, not ", mask.dtype(), "; pass mask != 0");
    }
    if (const Dims scores = query_shape(length(k_)); !can_broadcast(mask.shape(), scores)) {
      fail<ValueError>(kOp, ": mask ", mask.shape(), " cannot be broadcast to the scores ", scores,
                       "; for a mask of (batch, keys), pass mask[:, None, None, :]");
    }
  }

  static void check_like(const Array& x, const Result& expected) {
    check_same_device(kOp, expected.device, x.device());
    if (x.shape() != expected.shape || x.dtype() != expected.dtype) {
      fail<ValueError>(kOp, ": the backward pass needs ",
                       operand_text(expected.dtype, expected.shape), ", not ",
                       operand_text(x.dtype(), x.shape()));
    }
  }

  Dims shape_of(std::int64_t head_count, std::int64_t rows, std::int64_t columns) const {
    return has_heads_ ? joined(batch_, {head_count, rows, columns}) : Dims{rows, columns};
  }
  Dims query_shape(std::int64_t columns) const {
    return shape_of(query_heads_, length(q_), columns);
  }
  Dims key_shape(const Array& x) const { return shape_of(key_heads_, length(x), x.shape().back()); }

  // Heads that were split off by a transposition can then be joined again without a copy.
  Result like(const Array& x, const Dims& shape) const {
    Result result{kOp, x.device(), dtype_, shape};
    if (const Dims order = x.memory_order();
        order.size() == shape.size() && order.back() + 1 == std::ssize(shape)) {
      result.order = order;
    }
    return result;
  }

  // With the kind's axes: (batch..., key heads, group, rows, columns).
  Array with_groups(const Array& x, std::int64_t group, std::int64_t rows,
                    std::int64_t columns) const {
    const Dims strides = broadcast_strides(x, joined(batch_, {key_heads_ * group, rows, columns}));
    return x.view(joined(batch_, {key_heads_, group, rows, columns}),
                  spliced(strides, batch_.size(), {strides[batch_.size()] * group}));
  }
  Array grouped(const Array& x, std::int64_t columns) const {
    return with_groups(x, query_heads_ / key_heads_, length(q_), columns);
  }
  Array grouped(const Array& x) const { return grouped(x, x.shape().back()); }
  Array shared(const Array& x) const { return with_groups(x, 1, length(k_), x.shape().back()); }

  Attention kind(Attention::Pass pass) const { return {pass, options_.causal, options_.precision}; }

  void run(Launch& launch, std::initializer_list<const Array*> more_inputs) const {
    const std::int64_t dim = q_.shape().back();
    // An empty sum is a product of zeros.
    const Out zero = dim == 0 ? Out(zeros({1}, dtype_, q_.device())) : Out();
    launch.input(grouped(zero ? *zero : q_)).input(shared(zero ? *zero : k_)).input(shared(v_));
    for (const Array* x : more_inputs) launch.input(grouped(*x));
    if (options_.mask) launch.input(grouped(*options_.mask, length(k_)));
    const Scalar usual = 1 / std::sqrt(std::max(static_cast<double>(dim), 1.0));
    launch.scalar(options_.scale.value_or(usual).source(compute_dtype(dtype_))).run();
  }

  const Array& q_;
  const Array& k_;
  const Array& v_;
  const AttentionOptions& options_;
  DType dtype_;
  bool has_heads_;
  Dims batch_;
  std::int64_t query_heads_ = 1;
  std::int64_t key_heads_ = 1;
};

}  // namespace

Array attention(const Array& q, const Array& k, const Array& v, const AttentionOptions& options,
                const Out& out) {
  const AttentionCall call(q, k, v, options);
  Reads reads{{&q, &k, &v}};
  if (options.mask) reads.arrays.push_back(&*options.mask);
  return deliver(call.y(), reads, out, [&](const Array& target) { call.forward(target, nullptr); });
}

Attended attention_train(const Array& q, const Array& k, const Array& v,
                         const AttentionOptions& options) {
  const AttentionCall call(q, k, v, options);
  Attended attended{call.y().allocate(), call.statistics().allocate()};
  call.forward(attended.y, &attended.statistics);
  return attended;
}

AttentionGradients attention_backward(const Array& dy, const Array& q, const Array& k,
                                      const Array& v, const Attended& attended,
                                      const AttentionOptions& options) {
  return AttentionCall(q, k, v, options).backward(dy, attended);
}

}  // namespace nk::nn
