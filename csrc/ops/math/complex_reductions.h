#pragma once

#include <string_view>

#include "core/kinds/reduce.h"
#include "ops/math/reductions.h"

// Kernels add complex numbers, but neither multiply nor compare them as they reduce.

namespace nk {

// Any reduction but a sum, of `x` as the complex `dtype`. Numbers compare by real part, then by
// imaginary part, and one with a NaN in either counts as NaN.
Array reduce_complex(std::string_view op, Reduction reduction, const Array& x,
                     const ReduceOptions& options, DType dtype);

// The running product, maximum or minimum along an axis. The target has the dtype and shape of `x`,
// and is the same elements or none of them.
void scan_complex(Reduction reduction, const Array& x, std::size_t axis, const Array& target);

}  // namespace nk
