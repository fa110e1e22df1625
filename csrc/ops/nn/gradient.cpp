#include "ops/nn/gradient.h"

#include "core/support/error.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk::nn {
namespace {

// In the compute dtype.
Term load_before_activation(Expression& e, const Gradient& gradient) {
  const DType dtype = gradient.dy.dtype();
  const Term dy = e.load(gradient.dy, dtype);
  if (gradient.activation == Activation::none) return dy;
  const Term y = e.load(*gradient.y, dtype);
  if (gradient.activation == Activation::sigmoid) return dy * (e.factor(1, dtype) - y) * y;
  // As PyTorch: a NaN output passes its gradient on, and a closed unit stops even an infinite one.
  return select(y <= 0, e.factor(0, dtype), dy);
}

}  // namespace

void Gradient::check(std::string_view op) const {
  common_float_dtype(op, {&dy, y ? &*y : nullptr});
  if (activation != Activation::none && !y) {
    fail<ValueError>(op, ": an activation's gradient needs the forward output, as y");
  }
  if (y) check_same_shape(op, dy, *y);
}

Array Gradient::before_activation(std::string_view op) const {
  if (activation == Activation::none) return dy;
  Expression e(op);
  return e.evaluate(cast(load_before_activation(e, *this), dy.dtype()));
}

Array Gradient::sum_to_axis(std::string_view op, std::size_t axis, const Blend& blend,
                            const Out& out) const {
  check(op);
  const DType dtype = dy.dtype();
  const DType wide = compute_dtype(dtype);
  const bool blends = blend.scales() || blend.accumulates();
  const ReduceOptions options{other_axes({static_cast<std::int64_t>(axis)}, dy.ndim()), false,
                              blends ? Out() : out};
  const auto sum_as = [&](DType as) {
    Expression e(op);
    return Reducer(op, dy, options)
        .run(e, load_before_activation(e, *this), Reduction::sum, {as}, 0);
  };
  if (!blends) return sum_as(dtype);

  const Result result{op, dy.device(), dtype, {dy.shape()[axis]}};
  const Array total = sum_as(wide);
  return deliver(result, {}, out, blend, [&](const Array& target, const Blend& into) {
    Expression e(op);
    Term value = e.load(total) * into.alpha;
    if (into.accumulates()) value = value + e.load(target, wide) * into.beta;
    e.store(cast(value, dtype), target);
  });
}

}  // namespace nk::nn
