#include "ops/nn/batch_norm.h"

#include <cmath>

#include "core/overlap.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/live/fused.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk::nn {
namespace {

// The channels of a batch. Per-channel arrays are kept in the shape (1, C, 1, ...), which
// broadcasts against it.
class Channels {
 public:
  Channels(std::string_view op, const Array& x, double eps)
      : op_(op),
        x_(x),
        eps_(eps),
        wide_(compute_dtype(x.dtype())),
        options_{batch_axes(op, x)},
        reducer_(op, x, options_) {
    if (!(eps >= 0) || std::isinf(eps)) {
      fail<ValueError>(op, ": eps=", eps, " must be finite and not negative");
    }
  }

  DType wide() const { return wide_; }
  double count() const { return static_cast<double>(reducer_.count()); }

  Array parameter(std::string_view name, const Array& vector) const {
    check_same_device(op_, x_.device(), vector.device());
    if (vector.dtype() != x_.dtype() && vector.dtype() != wide_) {
      fail<TypeError>(op_, ": ", name, " is ", vector.dtype(), ", but ", x_.dtype(), " data needs ",
                      wide_);
    }
    return along_axis(op_, name, vector, x_.shape(), 1);
  }
  Array as_vector(const Array& per_channel) const { return reducer_.as_result(per_channel); }

  std::pair<Array, Array> sums(const Reducer::Summand& a, const Reducer::Summand& b) const {
    return reducer_.sums(wide_, a, b);
  }

  std::pair<Array, Array> mean_and_variance() const {
    if (count() == 1) {
      fail<ValueError>(op_, ": training needs more than one value per channel, but x has shape ",
                       x_.shape());
    }
    return reducer_.moments({wide_, count()}, true);
  }

  Term inv_std(Expression& e, const Array& variance) const {
    return apply(ScalarOp::reciprocal, apply(ScalarOp::sqrt, e.load(variance, wide_) + eps_));
  }
  Array inv_std(const Array& variance) const {
    Expression e(op_);
    return e.evaluate(inv_std(e, variance));
  }

  // The mean is subtracted first, not folded into the bias, where it could swamp a small variance.
  Array normalize(const Array& mean, const Array& variance, const Array& scale, const Array& bias,
                  const Out& out = {}) const {
    Expression factors(op_);
    const Term normalizer = inv_std(factors, variance);
    const Array gain = factors.evaluate(normalizer * factors.load(scale, wide_));
    Expression e(op_);
    const Term data = e.load(x_, wide_);
    const Term centred = data - e.load(mean, wide_);
    const Term scaled = centred * e.load(gain);
    return e.evaluate(cast(scaled + e.load(bias, wide_), x_.dtype()), out);
  }

  // The new value of a running statistic.
  Array moved(const Array& running, const Array& batch, double momentum,
              double batch_factor) const {
    Expression e(op_);
    const Term kept = e.load(running, wide_) * (1 - momentum);
    return e.evaluate(cast(kept + e.load(batch) * (momentum * batch_factor), running.dtype()));
  }

 private:
  static Dims batch_axes(std::string_view op, const Array& x) {
    common_float_dtype(op, {&x});
    if (x.ndim() < 2) fail<ValueError>(op, ": x ", x.shape(), " must be (N, C, ...)");
    return other_axes({1}, x.ndim());
  }

  std::string_view op_;
  const Array& x_;
  double eps_;
  DType wide_;
  ReduceOptions options_;
  Reducer reducer_;
};

}  // namespace

Normalized batch_norm_train(const Array& x, const Array& scale, const Array& bias,
                            const Out& running_mean, const Out& running_var, double momentum,
                            double eps) {
  constexpr std::string_view kOp = "batch_norm_train";
  const Channels channels(kOp, x, eps);
  const Array gains = channels.parameter("scale", scale);
  const Array offsets = channels.parameter("bias", bias);
  if (!(momentum >= 0 && momentum <= 1))
    fail<ValueError>(kOp, ": momentum=", momentum, " is outside [0, 1]");
  if (running_mean.has_value() != running_var.has_value()) {
    fail<ValueError>(kOp, ": running_mean and running_var go together: give both or neither");
  }
  Out means;
  Out variances;
  if (running_mean) {
    means = channels.parameter("running_mean", *running_mean);
    variances = channels.parameter("running_var", *running_var);
    check_writable(kOp, "running_mean", *means);
    check_writable(kOp, "running_var", *variances);
    if (is_same_view(*means, *variances) && means->size() > 0) {
      fail<ValueError>(kOp, ": running_mean and running_var must be separate arrays");
    }
  }

  return fused(x.device(), [&] {
    const auto [mean, variance] = channels.mean_and_variance();
    Normalized result{channels.normalize(mean, variance, gains, offsets),
                      {channels.as_vector(mean), channels.as_vector(channels.inv_std(variance))}};
    if (const double count = channels.count(); means && count > 0) {
      // Both are computed before either is stored, so that running out of memory changes neither.
      const Array new_mean = channels.moved(*means, mean, momentum, 1);
      const Array new_variance =
          channels.moved(*variances, variance, momentum, count / (count - 1));
      assign(*means, new_mean, kOp);
      assign(*variances, new_variance, kOp);
    }
    return result;
  });
}

Array batch_norm_inference(const Array& x, const Array& scale, const Array& bias, const Array& mean,
                           const Array& var, double eps, const Out& out) {
  const Channels channels("batch_norm_inference", x, eps);
  const Array gains = channels.parameter("scale", scale);
  const Array offsets = channels.parameter("bias", bias);
  const Array means = channels.parameter("mean", mean);
  return channels.normalize(means, channels.parameter("var", var), gains, offsets, out);
}

BatchNormGradients batch_norm_backward(const Array& dy, const Array& x, const Array& scale,
                                       const std::optional<SavedStatistics>& saved, double eps) {
  constexpr std::string_view kOp = "batch_norm_backward";
  const DType dtype = common_float_dtype(kOp, {&dy, &x});
  check_same_shape(kOp, dy, x);
  const Channels channels(kOp, x, eps);
  const DType wide = channels.wide();
  const Array gains = channels.parameter("scale", scale);
  const SavedStatistics statistics = [&]() -> SavedStatistics {
    if (saved)
      return {channels.parameter("mean", saved->mean),
              channels.parameter("inv_std", saved->inv_std)};
    const auto [mean, variance] = channels.mean_and_variance();
    return {mean, channels.inv_std(variance)};
  }();
  const auto centred = [&](Expression& e) {
    const Term data = e.load(x, wide);
    return data - e.load(statistics.mean, wide);
  };

  const auto plain = [&](Expression& e) { return e.load(dy, wide); };
  const auto weighted = [&](Expression& e) {
    const Term gradient = plain(e);
    const Term moment = gradient * centred(e);
    return moment * e.load(statistics.inv_std, wide);
  };
  const auto [dbias, dscale] = channels.sums(plain, weighted);

  // dx = (dy - mean(dy) - (x - mean) * inv_std * dscale / count) * inv_std * scale
  const double share = 1 / std::max(channels.count(), 1.0);
  const auto per_channel = [&](const Array& a, const Value& b, double factor) {
    Expression e(kOp);
    const Term first = e.load(a, wide);
    return e.evaluate(first * e.load(b, wide) * factor);
  };
  const Array drift = per_channel(dbias, 1, share);
  const Array slope = per_channel(dscale, statistics.inv_std, share);
  const Array gain = per_channel(gains, statistics.inv_std, 1);
  Expression e(kOp);
  Term value = e.load(dy, wide);
  value = value - e.load(drift);
  const Term deviation = centred(e);
  value = value - deviation * e.load(slope);
  return {e.evaluate(cast(value * e.load(gain), dtype)),
          as_dtype(channels.as_vector(dscale), scale.dtype()),
          as_dtype(channels.as_vector(dbias), scale.dtype())};
}

}  // namespace nk::nn
