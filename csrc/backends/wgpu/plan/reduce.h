#pragma once

#include <vector>

#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

// Adds a reduction of the input's last axis to its largest value and the sum of exp(x - largest),
// which `finish` turns into the two outputs.
void add_exponentials(Plan& plan, const Program& finish, const std::vector<View>& outputs,
                      const View& input);

}  // namespace nk::wgpu
