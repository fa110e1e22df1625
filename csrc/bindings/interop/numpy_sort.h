#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

void bind_numpy_sort(py::module_& scope);

}  // namespace nk::python
