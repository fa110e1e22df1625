#include "ops/reducer.h"

#include <algorithm>

#include "core/error.h"
#include "ops/copies.h"
#include "ops/views.h"

namespace nk {

Reducer::Reducer(std::string_view op, const Array& x, const ReduceOptions& options)
    : op_(op),
      x_(x),
      options_(options),
      axes_(resolve_axes(op, options.axes, x.ndim())),
      kept_(other_axes(axes_, x.ndim())) {
  std::ranges::sort(axes_);
}

Array Reducer::run(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
                   std::optional<Scalar> if_empty) const {
  return compute(e, value, reduction, finish, if_empty, options_.keepdims, options_.out);
}

Array Reducer::step(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
                    std::optional<Scalar> if_empty) const {
  return compute(e, value, reduction, finish, if_empty, true, {});
}

Array Reducer::as_result(const Array& step) const {
  return options_.keepdims ? step : select_axes(step, kept_);
}

Array Reducer::compute(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
                       const std::optional<Scalar>& if_empty, bool keepdims, const Out& out) const {
  if (count() == 0 && !if_empty) {
    fail<ValueError>(op_, ": axes ", axes_, " of shape ", x_.shape(), " hold no elements");
  }
  Result result{op_, x_.device(), finish.dtype};
  if (keepdims) {
    result.shape = x_.shape();
    for (const std::int64_t axis : axes_) result.shape[axis] = 1;
    result.order = x_.memory_order();
  } else {
    result.shape = select(x_.shape(), kept_);
    result.order = memory_order(result.shape, select(x_.strides(), kept_));
  }
  return deliver(result, {e.arrays()}, out, [&](const Array& target) {
    if (count() == 0) {
      assign(target, *if_empty, op_);
    } else {
      e.reduce(value, reduction, axes_, finish, keepdims ? select_axes(target, kept_) : target);
    }
  });
}

DType sum_dtype(DType dtype) {
  if (is_float(dtype)) return dtype;
  return is_unsigned(dtype) ? DType::uint64 : DType::int64;
}

}  // namespace nk
