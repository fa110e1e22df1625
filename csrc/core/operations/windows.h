#pragma once

#include <string_view>

#include "core/dims.h"
#include "core/dtype.h"
#include "core/options.h"

namespace nk {

// These refuse an impossible geometry, and give the shape (N, channels, P, Q) that windows make of
// the (N, C, H, W) `input`. With `round_up`, a last window may hang over the far edge.
Dims convolved_shape(std::string_view op, const Dims& input, const Dims& filter, DType dtype,
                     const Window& window, std::int64_t groups);
Dims pooled_shape(std::string_view op, const Dims& input, DType dtype, const Pair& size,
                  const Window& window, bool round_up);

}  // namespace nk
