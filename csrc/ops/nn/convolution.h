#pragma once

#include <optional>

#include "ops/nn/gradient.h"

// Images are (N, C, H, W) and filters (K, C / groups, kh, kw), in any memory order. A new result is
// channels-last if the first operand is.

namespace nk::nn {

struct ConvOptions {
  Window window;
  std::int64_t groups = 1;
  Precision precision = Precision::full;
  // Instead of the window's padding, that which keeps the image's size. It needs a stride of 1. Of
  // an odd number of zeros, the extra one goes after the image.
  bool same_padding = false;
};

// The shape of the output. Refuses an impossible geometry; `op` names the operation in errors.
Dims conv2d_shape(std::string_view op, const Dims& input, const Dims& filter, DType dtype,
                  const ConvOptions& options);

Array conv2d(const Array& x, const Array& w, const std::optional<Array>& bias = {},
             const ConvOptions& options = {}, Activation activation = Activation::none,
             const Out& out = {});

Array conv2d_backward_data(const Gradient& gradient, const Array& w, const Dims& input_shape,
                           const ConvOptions& options = {}, const Out& out = {});
Array conv2d_backward_filter(const Gradient& gradient, const Array& x, const Dims& filter_shape,
                             const ConvOptions& options = {}, const Blend& blend = {},
                             const Out& out = {});
Array conv2d_backward_bias(const Gradient& gradient, const Blend& blend = {}, const Out& out = {});

}  // namespace nk::nn
