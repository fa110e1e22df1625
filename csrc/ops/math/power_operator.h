#pragma once

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// `base ** exponent`. As in NumPy, an array to the scalar power 2, 0.5 or -1 is its square, square
// root or reciprocal, which differ from `pow` at -inf, at -0.0 and for bools. NumPy's scalars take
// no such shortcuts, so an array that stands for one needs `apply(ScalarOp::pow, ...)` instead.
Array raise(const Value& base, const Value& exponent, const Out& out = {});

}  // namespace nk
