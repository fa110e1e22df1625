#include "ops/math/complex_reductions.h"

#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/indexing/along.h"
#include "ops/indexing/complex_order.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/elementwise.h"

namespace nk {
namespace {

// Each element at an even place with the one after it. An odd one out is left.
Array combine_neighbours(ScalarOp op, const Array& x, std::size_t axis) {
  const std::int64_t pairs = x.shape()[axis] / 2;
  return apply(op, slice_axis(x, axis, 0, pairs, 2), slice_axis(x, axis, 1, pairs, 2));
}

// Leaves the last axis with a length of 1.
Array multiply_lines(Array lines) {
  const std::size_t axis = lines.ndim() - 1;
  if (lines.shape().back() == 0) {
    return full(joined(slice(lines.shape(), 0, axis), {1}), 1, lines.dtype(), lines.device());
  }
  for (std::int64_t length = lines.shape().back(); length > 1; length /= 2) {
    const Array pairs = combine_neighbours(ScalarOp::multiply, lines, axis);
    if (length % 2 != 0) {
      const Array last = slice_axis(pairs, axis, length / 2 - 1, 1);
      apply(ScalarOp::multiply, last, slice_axis(lines, axis, length - 1, 1), last);
    }
    lines = pairs;
  }
  return lines;
}

// One pass finds the extreme real part, and another the extreme imaginary part beside it.
Array position_of_extreme(std::string_view op, bool is_largest, const Array& x,
                          const ReduceOptions& options) {
  const Reducer reducer(op, x, options);
  Expression reals(op);
  const Array extreme =
      reducer.step(reals, real(reals.load(x)), is_largest ? Reduction::max : Reduction::min,
                   {real_dtype(x.dtype())});

  Expression e(op);
  const Term z = e.load(x);
  Term key = rising_bits(imag(z));
  if (!is_largest) key = apply(ScalarOp::bitwise_invert, key);
  const Term worst = constant(key, 0);
  key = select(apply(ScalarOp::equal, real(z), e.load(extreme)), key, worst);
  const Term is_nan = apply(ScalarOp::isnan, real(z)) | apply(ScalarOp::isnan, imag(z));
  return reducer.run(e, select(is_nan, apply(ScalarOp::bitwise_invert, worst), key),
                     Reduction::argmax, {DType::int64});
}

}  // namespace

Array reduce_complex(std::string_view op, Reduction reduction, const Array& x,
                     const ReduceOptions& options, DType dtype) {
  const bool is_largest = reduction == Reduction::max || reduction == Reduction::argmax;
  if (gives_position(reduction)) return position_of_extreme(op, is_largest, x, options);
  const Reducer reducer(op, x, options);
  if (reduction == Reduction::prod) {
    return reducer.result_from(squeeze(multiply_lines(as_dtype(reducer.lines(), dtype)), Dims{-1}));
  }
  const Array places = position_of_extreme(op, is_largest, x, {options.axes});
  return reducer.result_from(
      squeeze(take_along(reducer.lines(), expand_dims(places, {-1}), -1), Dims{-1}));
}

// The scan of neighbours' combinations gives the odd places, and each even one is a step from
// those.
void scan_complex(Reduction reduction, const Array& x, std::size_t axis, const Array& target) {
  const ScalarOp op = reduction == Reduction::prod  ? ScalarOp::multiply
                      : reduction == Reduction::max ? ScalarOp::maximum
                                                    : ScalarOp::minimum;
  if (x.size() == 0) return;
  assign(slice_axis(target, axis, 0, 1), slice_axis(x, axis, 0, 1));
  const std::int64_t length = x.shape()[axis];
  if (length == 1) return;
  const Array odd = combine_neighbours(op, x, axis);
  scan_complex(reduction, odd, axis, odd);
  const std::int64_t evens = (length - 1) / 2;
  apply(op, slice_axis(odd, axis, 0, evens), slice_axis(x, axis, 2, evens, 2),
        slice_axis(target, axis, 2, evens, 2));
  assign(slice_axis(target, axis, 1, length / 2, 2), odd);
}

}  // namespace nk
