#pragma once

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// Integers and bool give float64.
Array softmax(const Array& x, const Axes& axes = Dims{-1}, const Blend& blend = {},
              const Out& out = {});
Array log_softmax(const Array& x, const Axes& axes = Dims{-1}, const Out& out = {});

// The gradient at the input, from the gradient `dy` at the output `y`.
Array softmax_backward(const Array& dy, const Array& y, const Axes& axes = Dims{-1},
                       const Out& out = {});

}  // namespace nk
