#pragma once

#include <string_view>

#include "core/dims.h"
#include "core/dtype.h"

namespace nk {

// Refuses a negative extent, too many axes, and a size in bytes past 64 bits.
void check_shape(std::string_view op, const Dims& shape, DType dtype);

}  // namespace nk
