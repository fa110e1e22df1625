#include "ops/nn/window.h"

#include <cstdlib>
#include <limits>

#include "core/support/error.h"

namespace nk::nn {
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

}  // namespace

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

void check_gradient_shape(std::string_view op, const Array& dy, const Dims& input,
                          const Dims& expected) {
  if (dy.shape() != expected) {
    fail<ValueError>(op, ": dy has shape ", dy.shape(), ", but input ", input,
                     " with this geometry gives ", expected);
  }
}

Dims image_order(const Array& images) {
  // The channels are compared with the fastest axis of the image that has a stride to compare.
  const std::size_t pixel = images.shape()[3] > 1 ? 3 : 2;
  const std::int64_t channel_step = std::abs(images.strides()[1]);
  const bool is_last = images.shape()[1] > 1 && images.shape()[pixel] > 1 && channel_step != 0 &&
                       channel_step < std::abs(images.strides()[pixel]);
  return is_last ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3};
}

}  // namespace nk::nn
