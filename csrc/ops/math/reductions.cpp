#include "ops/math/reductions.h"

#include <algorithm>
#include <limits>

#include "core/support/error.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/complex_reductions.h"

namespace nk {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Reduces the elements of `x` as `dtype`, with nothing computed before or after.
Array reduce(std::string_view op, Reduction reduction, const Array& x, const ReduceOptions& options,
             DType dtype, std::optional<Scalar> if_empty = {}) {
  if (is_complex(dtype) && reduction != Reduction::sum)
    return reduce_complex(op, reduction, x, options, dtype);
  Expression e(op);
  Term value = e.load(x, dtype);
  if (dtype == DType::bool_) {
    if (reduction == Reduction::sum) reduction = Reduction::max;
    if (reduction == Reduction::prod) reduction = Reduction::min;
    if (gives_position(reduction)) value = cast(value, DType::int32);
  }
  const Finish finish{gives_position(reduction) ? DType::int64 : dtype};
  return Reducer(op, x, options).run(e, value, reduction, finish, if_empty);
}

Array dispersion(std::string_view op, const Array& x, const ReduceOptions& options,
                 double correction, std::optional<ScalarOp> function) {
  const Reducer reducer(op, x, options);
  const double divisor = std::max(static_cast<double>(reducer.count()) - correction, 0.0);
  return reducer.moments({real_dtype(mean_dtype(x.dtype())), divisor, function}, false).second;
}

}  // namespace

Array sum(const Array& x, const ReduceOptions& options, std::optional<DType> dtype) {
  return reduce("sum", Reduction::sum, x, options, dtype.value_or(sum_dtype(x.dtype())), 0);
}

Array prod(const Array& x, const ReduceOptions& options, std::optional<DType> dtype) {
  return reduce("prod", Reduction::prod, x, options, dtype.value_or(sum_dtype(x.dtype())), 1);
}

Array mean(const Array& x, const ReduceOptions& options, std::optional<DType> requested) {
  const DType dtype = requested.value_or(mean_dtype(x.dtype()));
  if (dtype == DType::bool_) fail<TypeError>("mean: needs a numeric dtype, not bool");
  const Reducer reducer("mean", x, options);
  Expression e("mean");
  return reducer.run(e, e.load(x, dtype), Reduction::sum, {dtype, reducer.count()}, kNan);
}

Array variance(const Array& x, const ReduceOptions& options, double correction) {
  return dispersion("var", x, options, correction, std::nullopt);
}

Array standard_deviation(const Array& x, const ReduceOptions& options, double correction) {
  return dispersion("std", x, options, correction, ScalarOp::sqrt);
}

Array max(const Array& x, const ReduceOptions& options) {
  return reduce("max", Reduction::max, x, options, x.dtype());
}

Array min(const Array& x, const ReduceOptions& options) {
  return reduce("min", Reduction::min, x, options, x.dtype());
}

Array argmax(const Array& x, const ReduceOptions& options) {
  return reduce("argmax", Reduction::argmax, x, options, x.dtype());
}

Array argmin(const Array& x, const ReduceOptions& options) {
  return reduce("argmin", Reduction::argmin, x, options, x.dtype());
}

Array any(const Array& x, const ReduceOptions& options) {
  return reduce("any", Reduction::max, x, options, DType::bool_, false);
}

Array all(const Array& x, const ReduceOptions& options) {
  return reduce("all", Reduction::min, x, options, DType::bool_, true);
}

Array logsumexp(const Array& x, const ReduceOptions& options) {
  constexpr std::string_view kOp = "logsumexp";
  check_real(kOp, x.dtype());
  const Reducer reducer(kOp, x, options);
  const DType dtype = mean_dtype(x.dtype());
  const DType wide = compute_dtype(dtype);

  Expression values(kOp);
  const Array peak = reducer.step(values, values.load(x, wide), Reduction::max, {wide}, -kInfinity);
  // An infinite peak is not subtracted, since inf - inf is NaN.
  Expression finite(kOp);
  const Term candidate = finite.load(peak);
  const Term usable = apply(ScalarOp::isfinite, candidate);
  const Array shift = finite.evaluate(select(usable, candidate, finite.factor(0, wide)));

  Expression terms(kOp);
  const Term value = terms.load(x, wide);
  const Term shifted = value - terms.load(shift);
  const Array logarithm = reducer.as_result(reducer.step(
      terms, apply(ScalarOp::exp, shifted), Reduction::sum, {wide, {}, ScalarOp::log}, -kInfinity));

  const Array offset = reducer.as_result(shift);
  Expression e(kOp);
  const Term first = e.load(logarithm);
  return e.evaluate(cast(first + e.load(offset), dtype), options.out);
}

}  // namespace nk
