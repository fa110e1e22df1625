#pragma once

#include <string_view>

#include "core/array.h"
#include "core/operations/operation.h"

namespace nk::nn {

// Refuses a `dy` that is not the gradient at an output of shape `expected`.
void check_gradient_shape(std::string_view op, const Array& dy, const Dims& input,
                          const Dims& expected);

// Channels-last if `images` is, else row-major.
Dims image_order(const Array& images);

}  // namespace nk::nn
