#include "ops/math/scan.h"

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

constexpr std::string_view kCumulativeSum = "cumulative_sum";

// Integer sums wrap, so signed kernels serve the unsigned dtypes too. A count of true values must
// not wrap.
DType kernel_dtype(DType dtype) {
  if (is_float(dtype)) return compute_dtype(dtype);
  return itemsize(dtype) == 8 || dtype == DType::bool_ ? DType::int64 : DType::int32;
}

void scan_into(const Array& x, std::size_t axis, const Array& target) {
  const DType dtype = kernel_dtype(target.dtype());
  const bool is_direct = itemsize(dtype) == itemsize(target.dtype());
  const Array sums = is_direct ? target : empty_like(target, dtype);
  const bool needs_cast = !is_direct || x.dtype() != target.dtype();
  if (needs_cast) {
    Expression e(kCumulativeSum);
    e.store(cast(e.load(x, target.dtype()), sums.dtype()), sums);
  }
  const Dims last{static_cast<std::int64_t>(axis)};
  const Dims order = joined(other_axes(last, x.ndim()), last);
  Launch(Scan{})
      .output(select_axes(sums, order).reinterpreted(dtype))
      .input(select_axes(needs_cast ? sums : x, order).reinterpreted(dtype))
      .run();
  if (!is_direct) assign(target, sums, kCumulativeSum);
}

}  // namespace

Array cumulative_sum(const Array& x, const ScanOptions& options) {
  if (x.ndim() == 0) return cumulative_sum(expand_dims(x, {0}), options);
  if (!options.axis && x.ndim() > 1) {
    fail<ValueError>(kCumulativeSum, ": shape ", x.shape(), " has several axes, so it needs axis");
  }
  const std::size_t axis = resolve_axis(kCumulativeSum, options.axis.value_or(0), x.ndim());
  const std::int64_t initial = options.include_initial ? 1 : 0;
  Result result{kCumulativeSum, x.device(), options.dtype.value_or(sum_dtype(x.dtype())), x.shape(),
                x.memory_order()};
  if (__builtin_add_overflow(result.shape[axis], initial, &result.shape[axis])) {
    fail<ValueError>(kCumulativeSum, ": the result is too large: over 2^63 elements");
  }
  return deliver(result, {.arrays = {&x}, .in_place = true}, options.out, [&](const Array& target) {
    if (options.include_initial) assign(slice_axis(target, axis, 0, 1), 0, kCumulativeSum);
    scan_into(x, axis, slice_axis(target, axis, initial, x.shape()[axis]));
  });
}

}  // namespace nk
