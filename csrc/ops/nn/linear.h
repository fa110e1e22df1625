#pragma once

#include <optional>

#include "ops/nn/gradient.h"

// x is (..., in), w is (out, in) and y is (..., out). Gradients sum over the leading axes.

namespace nk::nn {

// activation(x @ w.T + bias)
Array linear(const Array& x, const Array& w, const std::optional<Array>& bias = {},
             Activation activation = Activation::none, Precision precision = Precision::full,
             const Out& out = {});

Array linear_backward_input(const Gradient& gradient, const Array& w,
                            Precision precision = Precision::full, const Out& out = {});
// With alpha = -rate, beta = 1 and out = w, this is a step of gradient descent.
Array linear_backward_weight(const Gradient& gradient, const Array& x, const Blend& blend = {},
                             Precision precision = Precision::full, const Out& out = {});
Array linear_backward_bias(const Gradient& gradient, const Blend& blend = {}, const Out& out = {});

// x + bias, with the one-dimensional bias along `axis`.
Array add_bias(const Array& x, const Array& bias, std::int64_t axis, const Out& out = {});

}  // namespace nk::nn
