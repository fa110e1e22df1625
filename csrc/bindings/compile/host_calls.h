#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

// A composite's result as NumPy's if its operands are, though it made nk.Arrays on the way.
py::object as_callers(py::handle result, py::handle operands);

}  // namespace nk::python
