#pragma once

#include "backends/wgpu/plan/images/images.h"

// A 3x3 convolution by Winograd's F(4x4, 3x3). Two operands are transformed to 36 planes, the
// planes are multiplied as one batch of matrices, and their products are transformed to the output.

namespace nk::wgpu {

// Whether it applies, fits the adapter, and is likely to be faster than tiles.
bool prefers_winograd(const Plan& plan, const Convolution& convolution);

void add_winograd(Plan& plan, const Convolution& convolution, const Destination& destination);

}  // namespace nk::wgpu
