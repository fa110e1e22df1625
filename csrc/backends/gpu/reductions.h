#pragma once

#include "core/kinds/reduce.h"

namespace nk::gpu {

// What a reduction joins two values with, and the value that leaves the other as it is.
ScalarOp operator_of(Reduction reduction);
ScalarBits identity_of(Reduction reduction, DType dtype);

}  // namespace nk::gpu
