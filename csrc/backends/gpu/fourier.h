#pragma once

#include "backends/gpu/plan.h"

namespace nk::gpu {

// Adds a transform as two: one over its last `inner_axes` axes, and one over the others.
void add_fourier_in_two(Plan& plan, const Fourier& fourier, const View& output, const View& input,
                        std::int64_t inner_axes);

}  // namespace nk::gpu
