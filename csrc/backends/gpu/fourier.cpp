#include "backends/gpu/fourier.h"

#include <algorithm>
#include <numeric>

namespace nk::gpu {

void add_fourier_in_two(Plan& plan, const Fourier& fourier, const View& output, const View& input,
                        std::int64_t inner_axes) {
  using Form = Fourier::Form;
  const Fourier inner{fourier.form, fourier.divisor, inner_axes};
  const Fourier outer{fourier.is_inverse() ? Form::inverse : Form::forward, fourier.divisor,
                      fourier.axes - inner_axes};
  Dims outer_last(output.shape.size(), 0);
  std::iota(outer_last.begin(), outer_last.end(), 0);
  std::rotate(outer_last.end() - fourier.axes, outer_last.end() - inner_axes, outer_last.end());

  if (fourier.form == Form::to_real) {
    const View work =
        plan.add_scratch(input.dtype, input.shape, memory_order(output.shape, output.strides));
    plan.add(outer, {permuted(work, outer_last)}, {permuted(input, outer_last)});
    plan.add(inner, {output}, {work});
  } else {
    plan.add(inner, {output}, {input});
    plan.add(outer, {permuted(output, outer_last)}, {permuted(output, outer_last)});
  }
}

}  // namespace nk::gpu
