#pragma once

#include "backends/wgpu/plan/images/images.h"

// A 3x3 convolution by the steps of backends/gpu/winograd.h.

namespace nk::wgpu {

// Whether it applies, fits the adapter, and is likely to be faster than convolution_tiles.h.
bool prefers_winograd(const Plan& plan, const Convolution& convolution, const Views& operands);

void add_winograd(Plan& plan, const Convolution& convolution, const Views& operands,
                  const Destination& destination);

}  // namespace nk::wgpu
