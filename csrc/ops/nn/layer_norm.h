#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

// These normalise x over `axes`. A parameter has the extents of those axes, in the order given, and
// the dtype of x or the one in which x is computed.

namespace nk::nn {

Array layer_norm(const Array& x, const std::optional<Array>& scale,
                 const std::optional<Array>& bias, const Dims& axes, double eps, const Out& out);

Array rms_norm(const Array& x, const std::optional<Array>& scale, const Dims& axes, double eps,
               const Out& out);

}  // namespace nk::nn
