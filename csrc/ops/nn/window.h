#pragma once

#include <string_view>

#include "core/array.h"
#include "core/operations/operation.h"

namespace nk::nn {

// Refuses an impossible geometry, and gives the shape (N, channels, P, Q) that windows of `size`
// make of the (N, C, H, W) `input`. With `round_up`, a last window may hang over the far edge.
Dims windowed_shape(std::string_view op, const Dims& input, std::int64_t channels, const Pair& size,
                    const Window& window, bool round_up = false);

// Refuses a `dy` that is not the gradient at an output of shape `expected`.
void check_gradient_shape(std::string_view op, const Array& dy, const Dims& input,
                          const Dims& expected);

// Channels-last if `images` is, else row-major.
Dims image_order(const Array& images);

}  // namespace nk::nn
