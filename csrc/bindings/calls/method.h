#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

// A function as a method of a class. Unlike with CPython's `instancemethod`, an operator or a
// protocol calls it without first making a bound method, which shows in a small call.
py::object unbound_method(py::handle function);

}  // namespace nk::python
