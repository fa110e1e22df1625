#pragma once

#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

// The gpu::AddExponentials of a softmax in two passes.
void add_exponentials(Plan& plan, const Program& finish, const Views& operands);

}  // namespace nk::wgpu
