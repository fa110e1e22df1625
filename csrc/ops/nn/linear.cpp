#include "ops/nn/linear.h"

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/linalg/products.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"
#include "ops/math/quantized_parameters.h"
#include "ops/nn/quantized_linear.h"

namespace nk::nn {
namespace {

void check_has_features(std::string_view op, std::string_view name, const Array& x) {
  if (x.ndim() == 0) fail<ValueError>(op, ": ", name, " must have at least one dimension");
}

void check_features(std::string_view op, std::string_view name, const Array& x, const Array& w,
                    std::size_t weight_axis) {
  check_has_features(op, name, x);
  check_rank(op, "w", w, 2);
  if (x.shape().back() != w.shape()[weight_axis]) {
    fail<ValueError>(op, ": ", name, " ", x.shape(), " has ", x.shape().back(), " features, but w ",
                     w.shape(), ", which is (out, in), needs ", w.shape()[weight_axis]);
  }
}

Dims batch_shape(const Array& x) { return {x.shape().begin(), x.shape().end() - 1}; }

Array as_rows(const Array& x) {
  return reshape(x, {element_count(batch_shape(x)), x.shape().back()});
}

}  // namespace

Array linear(const Array& x, const Array& w, const std::optional<Array>& bias,
             Activation activation, Precision precision, const Out& out) {
  constexpr std::string_view kOp = "linear";
  common_float_dtype(kOp, {&x, &w, bias ? &*bias : nullptr});
  check_features(kOp, "x", x, w, 1);
  if (bias) along_axis(kOp, "bias", *bias, w.shape(), 0);
  return product(kOp, x, matrix_transpose(w), {precision, bias, activation, {}, out});
}

Array quantized_linear(const Array& x, const Quantized& w, const std::optional<Array>& bias,
                       Activation activation, Precision precision, const Out& out) {
  constexpr std::string_view kOp = "linear";
  const DType dtype = common_float_dtype(kOp, {&x, bias ? &*bias : nullptr});
  check_features(kOp, "x", x, w.values, 1);
  const std::pair<Array, Array> parameters = broadcast_parameters(kOp, w);
  if (bias) along_axis(kOp, "bias", *bias, w.values.shape(), 0);
  const std::int64_t n = w.values.shape()[0];
  const std::int64_t k = w.values.shape()[1];
  const Dims shape{element_count(batch_shape(x)), n};

  Reads reads{{&x, &w.values, &w.scale, &w.zero_point}};
  if (bias) reads.arrays.push_back(&*bias);
  const Result result{kOp, x.device(), dtype, joined(batch_shape(x), {n})};
  return deliver(result, reads, out, [&](const Array& target) {
    if (k == 0) {
      linear(x, zeros({n, 0}, dtype, x.device()), bias, activation, precision, target);
      return;
    }
    const auto as_operand = [&](const Array& part, DType wanted) {
      return matrix_transpose(broadcast_to(as_dtype(part, wanted), {n, k}));
    };
    const DType real = compute_dtype(dtype);
    const Array scale = as_operand(parameters.first, real);
    const Array zero_point =
        as_operand(parameters.second, w.zero_point.dtype() == DType::int32 ? DType::int32 : real);
    const Array rows = as_rows(x);
    const std::optional<Array> view = reshaped_view(target, shape);
    const Array sums = view ? *view : Result{kOp, x.device(), dtype, shape}.allocate();

    Launch launch(Gemm{precision, activation});
    launch.output(sums).input(rows).input(matrix_transpose(w.values));
    if (bias) launch.input(*bias, shape);
    launch.input(scale).input(zero_point).blend({}).run();
    if (!view) assign(target, reshape(sums, target.shape()));
  });
}

Array linear_backward_input(const Gradient& gradient, const Array& w, Precision precision,
                            const Out& out) {
  constexpr std::string_view kOp = "linear_backward_input";
  gradient.check(kOp);
  common_float_dtype(kOp, {&gradient.dy, &w});
  check_features(kOp, "dy", gradient.dy, w, 0);
  return product(kOp, gradient.before_activation(kOp), w, {.precision = precision, .out = out});
}

Array linear_backward_weight(const Gradient& gradient, const Array& x, const Blend& blend,
                             Precision precision, const Out& out) {
  constexpr std::string_view kOp = "linear_backward_weight";
  gradient.check(kOp);
  common_float_dtype(kOp, {&gradient.dy, &x});
  check_has_features(kOp, "dy", gradient.dy);
  check_has_features(kOp, "x", x);
  if (batch_shape(gradient.dy) != batch_shape(x)) {
    fail<ValueError>(kOp, ": dy ", gradient.dy.shape(), " and x ", x.shape(),
                     " must match in all axes but the last");
  }
  return product(kOp, matrix_transpose(as_rows(gradient.before_activation(kOp))), as_rows(x),
                 {.precision = precision, .blend = blend, .out = out});
}

Array linear_backward_bias(const Gradient& gradient, const Blend& blend, const Out& out) {
  constexpr std::string_view kOp = "linear_backward_bias";
  check_has_features(kOp, "dy", gradient.dy);
  return gradient.sum_to_axis(kOp, gradient.dy.ndim() - 1, blend, out);
}

Array add_bias(const Array& x, const Array& bias, std::int64_t axis, const Out& out) {
  constexpr std::string_view kOp = "add_bias";
  const DType dtype = common_float_dtype(kOp, {&x, &bias});
  const Array broadcast_bias =
      along_axis(kOp, "bias", bias, x.shape(), resolve_axis(kOp, axis, x.ndim()));
  Expression e(kOp);
  const Term data = e.load(x);
  return e.evaluate(cast(data + e.load(broadcast_bias), dtype), out);
}

}  // namespace nk::nn
