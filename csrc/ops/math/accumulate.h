#pragma once

#include "core/kinds/reduce.h"
#include "ops/math/scan.h"

namespace nk {

// cumulative_sum for any reduction but a position. An extreme keeps the dtype, and has no initial
// value.
Array accumulate(std::string_view op, Reduction reduction, const Array& x,
                 const ScanOptions& options);

}  // namespace nk
