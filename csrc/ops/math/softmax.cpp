#include "ops/math/softmax.h"

#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// The kernel wants each row as one last axis. `order` lists the kept axes, then the reduced ones.
void run_on_rows(const Softmax& kind, const Array& x, const Array& target, const Dims& order,
                 const Dims& rows_shape, const Blend& blend) {
  const Array source = reshape(select_axes(x, order), rows_shape);
  const Array destination = select_axes(target, order);
  const std::optional<Array> view = reshaped_view(destination, rows_shape);
  const Array rows = view ? *view : reshape(destination, rows_shape);
  Launch(kind).output(rows).input(source).blend(blend).run();
  if (!view) assign(destination, reshape(rows, destination.shape()));
}

Array normalize_rows(std::string_view op, bool logarithm, const Array& given, const Axes& axes,
                     const Blend& blend, const Out& out) {
  check_real(op, given.dtype());
  const Dims named = resolve_axes(op, axes, given.ndim());
  const Array x = as_dtype(given, mean_dtype(given.dtype()));
  const Result result{op, x.device(), x.dtype(), x.shape(), x.memory_order()};

  // A row's elements may come in any order, and memory order is the likeliest to merge.
  Dims reduced;
  for (const std::int64_t axis : result.order) {
    if (contains(named, axis)) reduced.push_back(axis);
  }
  const Dims kept = other_axes(reduced, x.ndim());
  const Dims rows_shape =
      joined(select(x.shape(), kept), {element_count(select(x.shape(), reduced))});
  return deliver(result, {.arrays = {&x}, .in_place = true}, out, blend,
                 [&](const Array& target, const Blend& into) {
                   run_on_rows({logarithm, into.accumulates()}, x, target, joined(kept, reduced),
                               rows_shape, into);
                 });
}

}  // namespace

Array softmax(const Array& x, const Axes& axes, const Blend& blend, const Out& out) {
  return normalize_rows("softmax", false, x, axes, blend, out);
}

Array log_softmax(const Array& x, const Axes& axes, const Out& out) {
  return normalize_rows("log_softmax", true, x, axes, {}, out);
}

Array softmax_backward(const Array& dy, const Array& y, const Axes& axes, const Out& out) {
  constexpr std::string_view kOp = "softmax_backward";
  check_same_shape(kOp, dy, y);
  const DType dtype = mean_dtype(promote(dy.dtype(), y.dtype()));
  check_real(kOp, dtype);
  const DType wide = compute_dtype(dtype);

  const ReduceOptions options{axes};
  Expression terms(kOp);
  const Term first = terms.load(dy, wide);
  const Term term = first * terms.load(y, wide);
  const Array expected = Reducer(kOp, dy, options).step(terms, term, Reduction::sum, {wide}, 0);

  Expression e(kOp);
  const Term gradient = e.load(dy, wide);
  const Term excess = gradient - e.load(expected);
  return e.evaluate(cast(excess * e.load(y, wide), dtype), out);
}

}  // namespace nk
