#include "ops/math/fourier.h"

#include <algorithm>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/parts.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

void copy_or_conjugate(std::string_view op, const Array& to, const Array& from, bool conjugates) {
  if (!conjugates) return assign(to, from, op);
  Expression e(op);
  const Term z = e.load(from, to.dtype());
  // Not a negation, which would turn 0 into -0.
  e.store(complex(real(z), constant(imag(z), 0) - imag(z)), to);
}

// Puts `x` in the corner of `padded`, and zeros around it.
void pad_with_zeros(std::string_view op, Array padded, const Array& x, bool conjugates) {
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const std::int64_t extent = x.shape()[axis];
    if (extent == padded.shape()[axis]) continue;
    assign(slice_axis(padded, axis, extent, padded.shape()[axis] - extent), 0, op);
    padded = slice_axis(padded, axis, 0, extent);
  }
  copy_or_conjugate(op, padded, x, conjugates);
}

// `lengths` may hold ones, which the kernels do not take.
void launch_fourier(std::string_view op, Fourier fourier, const Dims& axes, const Dims& lengths,
                    const Array& output, const Array& input) {
  if (fourier.is_real() && lengths.back() == 1) {
    const bool gives_real = fourier.form == Fourier::Form::to_real;
    fourier.form = gives_real ? Fourier::Form::inverse : Fourier::Form::forward;
    const Array work = gives_real ? empty_like(input) : output;
    launch_fourier(op, fourier, axes, lengths, work, as_dtype(input, work.dtype()));
    if (gives_real) assign(output, real_part(work), op);
    return;
  }
  Dims long_axes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (lengths[i] > 1) long_axes.push_back(axes[i]);
  }
  if (long_axes.empty()) return assign(output, input, op);
  fourier.axes = std::ssize(long_axes);
  const Dims order = joined(other_axes(long_axes, input.ndim()), long_axes);
  Launch(fourier).output(select_axes(output, order)).input(select_axes(input, order)).run();
}

}  // namespace

Array fourier_transform(std::string_view op, const Array& x, const FourierOptions& options) {
  const Fourier fourier{options.form, options.divisor};
  const bool takes_real = fourier.form == Fourier::Form::from_real;
  const bool gives_real = fourier.form == Fourier::Form::to_real;
  const Dims axes = resolve_axes(op, options.axes, x.ndim());
  const Dims& lengths = options.lengths;
  if (axes.empty() || axes.size() != lengths.size()) {
    fail<ValueError>(op, ": it needs an axis, and a length for each, but has axes ", axes,
                     " and lengths ", lengths);
  }
  if (takes_real && is_complex(x.dtype())) {
    fail<TypeError>(op, ": the input must be real, not ", x.dtype(),
                    "; pass x.real, or use the complex transform");
  }

  Dims whole = x.shape();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (lengths[i] < 1) {
      fail<ValueError>(op, ": invalid number of data points (", lengths[i], ") along axis ",
                       axes[i], " of shape ", x.shape(),
                       "; a transform's length must be at least 1");
    }
    whole[axes[i]] = lengths[i];
  }
  Dims spectrum = whole;
  if (fourier.is_real()) spectrum[axes.back()] = lengths.back() / 2 + 1;
  const DType dtype =
      is_float(real_dtype(x.dtype())) ? complex_dtype(x.dtype()) : DType::complex128;
  const Result wanted{op, x.device(), takes_real ? real_dtype(dtype) : dtype,
                      gives_real ? spectrum : whole, x.memory_order()};
  const Result result{op, x.device(), gives_real ? real_dtype(dtype) : dtype,
                      gives_real ? whole : spectrum, x.memory_order()};

  Array input = x;
  for (const std::int64_t axis : axes) {
    input = slice_axis(input, axis, 0, std::min(x.shape()[axis], wanted.shape[axis]));
  }
  const Reads reads{.arrays = {&x}, .in_place = !fourier.is_real()};
  return deliver(result, reads, options.out, [&](const Array& target) {
    const bool conjugates_input = options.conjugates && gives_real;
    if (input.shape() != wanted.shape || input.dtype() != wanted.dtype || conjugates_input) {
      const Array padded = fourier.is_real() ? wanted.allocate() : target;
      pad_with_zeros(op, padded, input, conjugates_input);
      input = padded;
    }
    launch_fourier(op, fourier, axes, lengths, target, input);
    if (options.conjugates && takes_real) copy_or_conjugate(op, target, target, true);
  });
}

}  // namespace nk
