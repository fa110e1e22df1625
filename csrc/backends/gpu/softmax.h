#pragma once

#include "core/operations/operation.h"

// A GPU takes a softmax whose rows are too long for its registers in two passes. A reduction
// measures each row, and a map writes the results.

namespace nk {

// The reduction's last steps. From a row's largest value and its sum of exp(x - largest), it gives
// the former and the row's normalizer.
Program softmax_measures(const Softmax& softmax, DType real);

// The map's inputs are x, those two measures and, if the softmax accumulates, the output.
Map softmax_results(const Softmax& softmax, DType dtype);

}  // namespace nk
