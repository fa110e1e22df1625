#include "ops/nn/layer_norm.h"

#include <cmath>

#include "core/support/error.h"
#include "ops/live/fused.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk::nn {
namespace {

// The checked arguments of either norm. Statistics and parameters are kept in shapes that broadcast
// against x.
class LayerNorm {
 public:
  LayerNorm(std::string_view op, const Array& x, const std::optional<Array>& scale,
            const std::optional<Array>& bias, const Dims& axes, double eps)
      : op_(op),
        x_(x),
        wide_(compute_dtype(common_float_dtype(op, {&x}))),
        eps_(eps),
        options_{resolve_axes(op, axes, x.ndim())},
        reducer_(op, x, options_),
        scale_(parameter("scale", scale)),
        bias_(parameter("bias", bias)) {
    if (axes.empty()) fail<ValueError>(op, ": axis=() names no axis to normalise over");
    if (!(eps >= 0) || std::isinf(eps))
      fail<ValueError>(op, ": eps=", eps, " must be finite and not negative");
  }

  std::pair<Array, Array> mean_and_variance() const { return reducer_.moments(averaging(), true); }

  Array mean_square() const {
    Expression e(op_);
    return reducer_.step(e, apply(ScalarOp::square, e.load(x_, wide_)), Reduction::sum, averaging(),
                         0);
  }

  Array normalize(const Array* mean, const Array& variance, const Out& out) const {
    // A kernel of its own, or each element would take the root.
    Expression roots(op_);
    const Array inv_std = roots.evaluate(
        apply(ScalarOp::reciprocal, apply(ScalarOp::sqrt, roots.load(variance) + eps_)));

    Expression e(op_);
    Term value = e.load(x_, wide_);
    if (mean != nullptr) value = value - e.load(*mean);
    value = value * e.load(inv_std);
    if (scale_) value = value * e.load(*scale_, wide_);
    if (bias_) value = value + e.load(*bias_, wide_);
    return e.evaluate(cast(value, x_.dtype()), out);
  }

 private:
  Finish averaging() const { return {wide_, static_cast<double>(reducer_.count())}; }

  std::optional<Array> parameter(std::string_view name, const std::optional<Array>& given) const {
    if (!given) return std::nullopt;
    check_same_device(op_, x_.device(), given->device());
    if (given->dtype() != x_.dtype() && given->dtype() != wide_) {
      fail<TypeError>(op_, ": ", name, " is ", given->dtype(), ", but ", x_.dtype(), " data needs ",
                      x_.dtype(), wide_ == x_.dtype() ? "" : text(" or ", wide_),
                      "; cast it with astype()");
    }
    const Dims& axes = *options_.axes;
    if (const Dims extents = select(x_.shape(), axes); given->shape() != extents) {
      fail<ValueError>(op_, ": ", name, " has shape ", given->shape(), ", but axes ", axes,
                       " of shape ", x_.shape(), " need ", extents);
    }
    Dims shape(x_.ndim(), 1);
    Dims strides(x_.ndim(), 0);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      shape[axes[i]] = given->shape()[i];
      strides[axes[i]] = given->strides()[i];
    }
    return given->view(shape, strides);
  }

  std::string_view op_;
  const Array& x_;
  DType wide_;
  double eps_;
  ReduceOptions options_;
  Reducer reducer_;
  std::optional<Array> scale_;
  std::optional<Array> bias_;
};

}  // namespace

Array layer_norm(const Array& x, const std::optional<Array>& scale,
                 const std::optional<Array>& bias, const Dims& axes, double eps, const Out& out) {
  const LayerNorm norm("layer_norm", x, scale, bias, axes, eps);
  return fused(x.device(), [&] {
    const auto [mean, variance] = norm.mean_and_variance();
    return norm.normalize(&mean, variance, out);
  });
}

Array rms_norm(const Array& x, const std::optional<Array>& scale, const Dims& axes, double eps,
               const Out& out) {
  const LayerNorm norm("rms_norm", x, scale, std::nullopt, axes, eps);
  return fused(x.device(), [&] { return norm.normalize(nullptr, norm.mean_square(), out); });
}

}  // namespace nk::nn
