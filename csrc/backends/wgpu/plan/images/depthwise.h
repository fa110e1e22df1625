#pragma once

#include "backends/wgpu/plan/images/images.h"

namespace nk::wgpu {

// Appends any pass of a convolution for which gpu::is_small_depthwise holds. Each window makes a
// pipeline of its own.
void add_depthwise(Plan& plan, const Convolution& convolution, const Views& operands,
                   const Destination& destination);

}  // namespace nk::wgpu
