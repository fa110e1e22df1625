#pragma once

#include <functional>

#include "backends/gpu/plan.h"

// A GPU takes a softmax whose rows are too long for its registers in two passes. A reduction
// measures each row, and a map writes the results.

namespace nk::gpu {

// Appends a reduction of the last axis to its largest value and the sum of exp(x - largest), which
// `finish` turns into the two outputs. The operands are those, and then x.
using AddExponentials = std::function<void(const Program& finish, const Views& operands)>;

void add_softmax_passes(Plan& plan, const Softmax& softmax, const View& output, const View& input,
                        const AddExponentials& add_exponentials);

}  // namespace nk::gpu
