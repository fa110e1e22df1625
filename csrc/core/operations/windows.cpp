#include "core/operations/windows.h"

#include <limits>

#include "core/check_shape.h"
#include "core/support/error.h"

namespace nk {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();

Dims as_dims(const Pair& pair) { return {pair[0], pair[1]}; }

void check_range(std::string_view op, std::string_view name, const Pair& values,
                 std::int64_t least) {
  for (const std::int64_t value : values) {
    if (value < least || value > kLargest) {
      fail<ValueError>(op, ": ", name, " ", as_dims(values), " must be between ", least, " and ",
                       kLargest);
    }
  }
}

Dims windowed_shape(std::string_view op, const Dims& input, std::int64_t channels, const Pair& size,
                    const Window& window, bool round_up) {
  check_range(op, "the image size", {input[2], input[3]}, 1);
  check_range(op, "the kernel size", size, 1);
  check_range(op, "stride", window.stride, 1);
  check_range(op, "padding", window.padding, 0);
  check_range(op, "dilation", window.dilation, 1);
  const Pair padded{input[2] + 2 * window.padding[0], input[3] + 2 * window.padding[1]};
  check_range(op, "the padded image size", padded, 1);

  Dims shape{input[0], channels};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t stride = window.stride[axis];
    const std::int64_t span = window.dilation[axis] * (size[axis] - 1) + 1;
    const std::int64_t slack = padded[axis] - span + (round_up ? stride - 1 : 0);
    if (slack < 0) {
      fail<ValueError>(op, ": a kernel of ", as_dims(size), " with dilation ",
                       as_dims(window.dilation), " does not fit input ", input, " with padding ",
                       as_dims(window.padding));
    }
    const std::int64_t last = slack / stride;
    // Rounding up must not add a window that starts in the far padding.
    const bool is_outside = round_up && last * stride >= input[2 + axis] + window.padding[axis];
    shape.push_back(is_outside ? last : last + 1);
  }
  return shape;
}

}  // namespace

Dims convolved_shape(std::string_view op, const Dims& input, const Dims& filter, DType dtype,
                     const Window& window, std::int64_t groups) {
  if (input.size() != 4 || filter.size() != 4) {
    fail<ValueError>(op, ": input ", input, " must be (N, C, H, W), and filter ", filter,
                     " (K, C / groups, kh, kw)");
  }
  check_shape(op, input, dtype);
  check_shape(op, filter, dtype);
  if (filter[0] == 0 || filter[1] == 0)
    fail<ValueError>(op, ": filter ", filter, " has no channels");
  if (groups < 1 || filter[0] % groups != 0) {
    fail<ValueError>(op, ": groups=", groups, " must be positive and divide the ", filter[0],
                     " output channels of filter ", filter);
  }
  if (input[1] != filter[1] * groups) {
    fail<ValueError>(op, ": input has ", input[1], " channels, but filter ", filter,
                     " with groups=", groups, " needs ", filter[1] * groups);
  }
  return windowed_shape(op, input, filter[0], {filter[2], filter[3]}, window, false);
}

Dims pooled_shape(std::string_view op, const Dims& input, DType dtype, const Pair& size,
                  const Window& window, bool round_up) {
  if (input.size() != 4) fail<ValueError>(op, ": input ", input, " must be (N, C, H, W)");
  check_shape(op, input, dtype);

  Dims pooled = windowed_shape(op, input, input[1], size, window, round_up);
  if (window.padding[0] > size[0] / 2 || window.padding[1] > size[1] / 2) {
    fail<ValueError>(op, ": padding ", Dims{window.padding[0], window.padding[1]},
                     " must be at most half the kernel size ", Dims{size[0], size[1]});
  }
  return pooled;
}

}  // namespace nk
