#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

// Whether nothing but the one reference in hand can reach the NumPy array's memory.
bool is_only_reference(py::handle ndarray);

}  // namespace nk::python
