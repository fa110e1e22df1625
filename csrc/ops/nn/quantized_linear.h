#pragma once

#include "ops/math/quantize.h"
#include "ops/nn/linear.h"

namespace nk::nn {

// As `linear` with dequantize(w), in the dtype of x, but it reads the int8 values as they are.
Array quantized_linear(const Array& x, const Quantized& w, const std::optional<Array>& bias,
                       Activation activation, Precision precision, const Out& out);

}  // namespace nk::nn
