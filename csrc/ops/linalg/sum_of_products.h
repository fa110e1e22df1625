#pragma once

#include <span>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// Multiplies the factors in `dtype`, with broadcasting, and sums over `axes`: one kernel, which
// stores no product. It walks memory in the order of the first factor.
Array sum_of_products(std::span<const Array> factors, const Axes& axes, DType dtype,
                      const Out& out = {});

}  // namespace nk
