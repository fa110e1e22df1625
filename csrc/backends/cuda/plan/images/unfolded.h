#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// On one small image, cuDNN's tiles leave most processors idle, each with a long sum. cuBLASLt
// splits the sum, so there a forward convolution is faster as a product with the image's unfolded
// patches. Appends that, or returns false if the convolution is not of this kind.
bool add_unfolded_convolution(Plan& plan, const Convolution& convolution, const Views& operands);

}  // namespace nk::cuda
