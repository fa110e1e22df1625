#include "ops/indexing/order.h"

#include <algorithm>

#include "backends/cpu/entry.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/indexing/complex_order.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/precision.h"
#include "ops/lowering/result.h"
#include "ops/lowering/shapes.h"
#include "ops/math/elementwise.h"

namespace nk {

std::vector<Array> sort(std::string_view op, const Array& x, std::int64_t given_axis, Sort how,
                        std::optional<std::int64_t> count) {
  const std::size_t axis = resolve_axis(op, given_axis, x.ndim());
  const std::int64_t length = x.shape()[axis];
  Dims shape = x.shape();
  shape[axis] = count.value_or(length);
  if (shape[axis] < 0 || how.first < 0 || how.first > length - shape[axis]) {
    fail<ValueError>(op, ": cannot take ", shape[axis], " of the ", length, " elements along axis ",
                     axis, " of shape ", x.shape());
  }
  for (std::int64_t& pivot : how.pivots) {
    if (x.size() > 0 && (pivot < -length || pivot >= length))
      fail<ValueError>(op, ": kth=", pivot, " is out of range for an axis of length ", length);
    if (pivot < 0) pivot += length;
  }
  std::ranges::sort(how.pivots);
  if (is_complex(x.dtype())) return sort_complex(op, x, given_axis, how, shape[axis]);

  std::vector<Array> outputs;
  const auto add_output = [&](DType dtype) {
    outputs.push_back(Result{op, x.device(), dtype, shape, x.memory_order()}.allocate());
  };
  if (how.gives_values()) add_output(x.dtype());
  if (how.gives_indices()) add_output(DType::int64);
  const Dims last{static_cast<std::int64_t>(axis)};
  const Dims order = joined(other_axes(last, x.ndim()), last);
  Launch launch(std::move(how));
  for (const Array& output : outputs) launch.output(select_axes(output, order));
  launch.input(select_axes(x, order)).run();
  return outputs;
}

void lend_sort(const LentSort* sort) { cpu::lend_sort(sort); }

Array searchsorted(const Array& table, const Array& values, bool right) {
  constexpr std::string_view kName = "searchsorted";
  check_rank(kName, "the sorted array", table, 1);
  check_same_device(kName, table.device(), values.device());
  if (table.size() == 0) return zeros(values.shape(), DType::int64, values.device());
  const DType common = promote(table.dtype(), values.dtype());
  if (is_complex(common)) return search_complex(kName, table, values, right);
  const DType dtype = common == DType::bool_ ? DType::int32 : compute_dtype(common);
  // Where comparisons round to float32, so must this, or it would not find an array's own maximum.
  // int64 and uint64 promote to float64 too, but their comparisons are exact.
  const bool rounds = dtype == DType::float64 && narrows_float64(values.device()) &&
                      (is_float(table.dtype()) || is_float(values.dtype()));
  const auto as_compared = [&](const Array& x) {
    return rounds ? apply(ScalarOp::add, as_dtype(x, dtype), 0) : as_dtype(x, dtype);
  };
  const Array entries = as_compared(table);
  const Array sought = as_compared(values);
  Array places = empty_like(values, DType::int64);
  Launch(Search{right}).output(places).input(sought).input(entries).run();
  return places;
}

}  // namespace nk
