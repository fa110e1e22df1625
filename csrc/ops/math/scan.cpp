#include "ops/math/scan.h"

#include <limits>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/parts.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/accumulate.h"
#include "ops/math/complex_reductions.h"
#include "ops/math/reductions.h"

namespace nk {
namespace {

bool is_extreme(Reduction reduction) {
  return reduction == Reduction::max || reduction == Reduction::min;
}

// Integer sums and products wrap, so signed kernels serve the unsigned dtypes too. A count of true
// values must not wrap.
DType kernel_dtype(DType dtype, Reduction reduction) {
  if (dtype == DType::bool_) return reduction == Reduction::sum ? DType::int64 : DType::int32;
  if (!is_integer(dtype)) return compute_dtype(dtype);
  if (is_extreme(reduction) && dtype == DType::uint32) return DType::int64;
  return itemsize(dtype) == 8 ? DType::int64 : DType::int32;
}

// A running `or` is true from the first true value on, and a search finds that without reading the
// rest. A running `and` is its mirror.
void scan_by_search(std::string_view op, bool is_or, const Array& x, std::size_t axis,
                    const Array& target) {
  const ReduceOptions along{Dims{static_cast<std::int64_t>(axis)}, true};
  const Array first = as_dtype(is_or ? argmax(x, along) : argmin(x, along), DType::int32);
  const Array last_value = is_or ? any(x, along) : all(x, along);
  Dims shape(x.ndim(), 1);
  shape[axis] = x.shape()[axis];
  const Array places = reshape(arange(0, shape[axis], 1, DType::int32, x.device()), shape);
  Expression e(op);
  const Term place = e.load(places);
  const Term is_reached = place >= e.load(first);
  const Term end = e.load(last_value, DType::bool_);
  e.store(is_or ? apply(ScalarOp::logical_and, is_reached, end)
                : apply(ScalarOp::logical_or, apply(ScalarOp::logical_not, is_reached), end),
          target);
}

bool suits_a_search(Reduction reduction, const Array& x, std::size_t axis, DType dtype) {
  // Below these, the further kernels or the many searches cost more than they save.
  constexpr std::int64_t kLeastElements = 1 << 13;
  constexpr std::int64_t kShortestLine = 64;
  const std::int64_t length = x.shape()[axis];
  return is_extreme(reduction) && dtype == DType::bool_ && x.dtype() == dtype &&
         x.device().is_cpu() && x.size() >= kLeastElements && x.strides()[axis] == 1 &&
         length >= kShortestLine && length <= std::numeric_limits<std::int32_t>::max();
}

void scan_into(std::string_view op, Reduction reduction, const Array& x, std::size_t axis,
               const Array& target) {
  if (is_complex(target.dtype())) {
    const Array terms = as_dtype(x, target.dtype());
    return reduction == Reduction::sum
               ? scan_into(op, reduction, as_real(terms), axis, as_real(target))
               : scan_complex(reduction, terms, axis, target);
  }
  if (suits_a_search(reduction, x, axis, target.dtype()))
    return scan_by_search(op, reduction == Reduction::max, x, axis, target);
  const DType dtype = kernel_dtype(target.dtype(), reduction);
  const bool is_direct = itemsize(dtype) == itemsize(target.dtype());
  // With its top bit flipped, uint64 has the order of int64.
  const bool flips = is_extreme(reduction) && target.dtype() == DType::uint64;
  const auto convert = [&](const Array& from, const Array& to) {
    Expression e(op);
    Term value = e.load(from, target.dtype());
    if (flips) value = apply(ScalarOp::bitwise_xor, value, std::uint64_t{1} << 63);
    e.store(cast(value, to.dtype()), to);
  };
  const Array work = is_direct ? target : empty_like(target, dtype);
  const bool needs_conversion = !is_direct || flips || x.dtype() != target.dtype();
  if (needs_conversion) convert(x, work);
  const Dims last{static_cast<std::int64_t>(axis)};
  const Dims order = joined(other_axes(last, x.ndim()), last);
  Launch(Scan{reduction})
      .output(select_axes(work, order).reinterpreted(dtype))
      .input(select_axes(needs_conversion ? work : x, order).reinterpreted(dtype))
      .run();
  if (!is_direct || flips) convert(work, target);
}

}  // namespace

Array accumulate(std::string_view op, Reduction reduction, const Array& x,
                 const ScanOptions& options) {
  if (x.ndim() == 0) return accumulate(op, reduction, expand_dims(x, {0}), options);
  if (!options.axis && x.ndim() > 1) {
    fail<ValueError>(op, ": shape ", x.shape(), " has several axes, so it needs axis");
  }
  const std::size_t axis = resolve_axis(op, options.axis.value_or(0), x.ndim());
  const std::int64_t initial = options.include_initial ? 1 : 0;
  const DType natural = is_extreme(reduction) ? x.dtype() : sum_dtype(x.dtype());
  Result result{op, x.device(), options.dtype.value_or(natural), x.shape(), x.memory_order()};
  if (__builtin_add_overflow(result.shape[axis], initial, &result.shape[axis])) {
    fail<ValueError>(op, ": the result is too large: over 2^63 elements");
  }
  return deliver(result, {.arrays = {&x}, .in_place = true}, options.out, [&](const Array& target) {
    if (options.include_initial)
      assign(slice_axis(target, axis, 0, 1), reduction == Reduction::prod ? 1 : 0, op);
    scan_into(op, reduction, x, axis, slice_axis(target, axis, initial, x.shape()[axis]));
  });
}

Array cumulative_sum(const Array& x, const ScanOptions& options) {
  return accumulate("cumulative_sum", Reduction::sum, x, options);
}

}  // namespace nk
