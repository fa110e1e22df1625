#include "ops/lowering/reducer.h"

#include <algorithm>
#include <limits>

#include "core/operations/sum_pairs.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/parts.h"
#include "ops/arrays/views.h"
#include "ops/live/live.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/shapes.h"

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

Array Reducer::lines() const {
  return reshape(select_axes(x_, joined(kept_, axes_)),
                 joined(select(x_.shape(), kept_), {count()}));
}

Array Reducer::result_from(const Array& values) const {
  return deliver(describe(values.dtype(), options_.keepdims), {}, options_.out,
                 [&](const Array& target) {
                   assign(options_.keepdims ? select_axes(target, kept_) : target, values, op_);
                 });
}

std::pair<Array, Array> Reducer::sums(DType wide, const Summand& first,
                                      const Summand& second) const {
  Expression e(op_);
  const ValueId value = first(e);
  if (!can_pair()) {
    Array total = step(e, value, Reduction::sum, {wide}, 0);
    Expression other(op_);
    return {std::move(total), step(other, second(other), Reduction::sum, {wide}, 0)};
  }
  e.outputs.push_back(value);
  const Array total = describe(wide, true).allocate();
  return {total, compute(e, second(e), Reduction::sum, {wide}, {}, true, {}, &total)};
}

// Never a sum of squares less a squared sum, which would cancel.
std::pair<Array, Array> Reducer::moments(const Finish& finish, bool as_step) const {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const DType wide = is_complex(x_.dtype()) ? x_.dtype() : compute_dtype(finish.dtype);
  const bool is_paired = can_pair() && !is_complex(wide);
  const Array mean = [&] {
    if (is_paired) return describe(wide, true).allocate();
    Expression values(op_);
    return step(values, values.load(x_, wide), Reduction::sum, {wide, count()}, kNan);
  }();
  Expression e(op_);
  Term term = e.load(x_, wide);
  if (!is_paired) {
    const Term centre = e.load(mean);
    const Term squared = apply(ScalarOp::square, real(term) - real(centre));
    term =
        is_complex(wide) ? squared + apply(ScalarOp::square, imag(term) - imag(centre)) : squared;
  }
  return {mean, compute(e, term, Reduction::sum, finish, kNan, as_step || options_.keepdims,
                        as_step ? Out() : options_.out, is_paired ? &mean : nullptr)};
}

// Recorded sums are paired only when they are made ready to run: no other pass or file knows pairs.
bool Reducer::can_pair() const {
  return count() >= kLeastPairedTerms && graph::Recorder::active() == nullptr &&
         Live::active() == nullptr;
}

Result Reducer::describe(DType dtype, bool keepdims) const {
  Result result{op_, x_.device(), dtype};
  if (keepdims) {
    result.shape = x_.shape();
    for (const std::int64_t axis : axes_) result.shape[axis] = 1;
    result.order = x_.memory_order();
  } else {
    result.shape = select(x_.shape(), kept_);
    result.order = memory_order(result.shape, select(x_.strides(), kept_));
  }
  return result;
}

Array Reducer::compute(Expression& e, ValueId value, Reduction reduction, const Finish& finish,
                       const std::optional<Scalar>& if_empty, bool keepdims, const Out& out,
                       const Array* companion) const {
  if (count() == 0 && !if_empty) {
    fail<ValueError>(op_, ": axes ", axes_, " of shape ", x_.shape(), " hold no elements");
  }
  return deliver(describe(finish.dtype, keepdims), {e.arrays()}, out, [&](const Array& target) {
    if (count() == 0) {
      assign(is_complex(target.dtype()) ? as_real(target) : target, *if_empty, op_);
      return;
    }
    const Out first = companion != nullptr ? Out(select_axes(*companion, kept_)) : Out();
    e.reduce(value, reduction, axes_, finish, keepdims ? select_axes(target, kept_) : target,
             first ? &*first : nullptr);
  });
}

DType sum_dtype(DType dtype) {
  if (is_float(real_dtype(dtype))) return dtype;
  return is_unsigned(dtype) ? DType::uint64 : DType::int64;
}

}  // namespace nk
