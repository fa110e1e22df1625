#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// Appends a reduction of the last axis to its largest value and the sum of exp(x - largest), which
// `finish` turns into the two outputs. The operands are those, and then x.
void add_exponentials(Plan& plan, const Program& finish, const Views& operands);

}  // namespace nk::cuda
