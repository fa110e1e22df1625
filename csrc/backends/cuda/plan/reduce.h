#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// The gpu::AddExponentials of a softmax in two passes.
void add_exponentials(Plan& plan, const Program& finish, const Views& operands);

}  // namespace nk::cuda
