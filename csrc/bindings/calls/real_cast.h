#pragma once

#include "ops/value.h"

namespace nk::python {

// What a cast to `dtype` should read in place of `x`. That is its real part if NumPy would discard
// the other, and then this gives NumPy's ComplexWarning. NumPy refuses a Python complex instead.
Array source_of_cast(const Array& x, DType dtype);
Value source_of_cast(const Value& x, DType dtype);

}  // namespace nk::python
