#pragma once

#include <vector>

#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

// The same steps, with each that has more than `most_work` cut into several. A slice runs some of
// the step's workgroups with the same pipeline, so the results are the same bit for bit.
std::vector<Step> in_slices(std::vector<Step> steps, double most_work);

}  // namespace nk::wgpu
