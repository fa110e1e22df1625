#pragma once

#include <string_view>
#include <utility>

#include "ops/math/quantize.h"

namespace nk {

// Refuses parts that do not fit together, and gives views of the scale and the zero point that
// broadcast against the values.
std::pair<Array, Array> broadcast_parameters(std::string_view op, const Quantized& q);

}  // namespace nk
