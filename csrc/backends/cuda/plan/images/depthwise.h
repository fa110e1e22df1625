#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// Appends a gradient of a depthwise convolution, unless this is none or cuDNN would be faster.
bool add_depthwise_gradient(Plan& plan, const Convolution& convolution, const Views& operands);

}  // namespace nk::cuda
