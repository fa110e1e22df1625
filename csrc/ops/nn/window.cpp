#include "ops/nn/window.h"

#include <cstdlib>

#include "core/support/error.h"

namespace nk::nn {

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
