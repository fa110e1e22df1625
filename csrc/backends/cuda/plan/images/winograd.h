#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// Appends any pass of a float32 3x3 convolution of stride 1 as Winograd's transforms around a batch
// of products, or returns false if the convolution is of another kind or would not gain by it.
bool add_winograd_convolution(Plan& plan, const Convolution& convolution, const Views& operands);

}  // namespace nk::cuda
