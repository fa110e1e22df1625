#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

// A function of numkern/_compile/hooks.py, which decides what the bindings cannot.
inline py::object hook(const char* name) {
  // Looked up with the GIL held. A static's own guard could deadlock against the GIL.
  static constinit py::handle module;
  if (!module) module = py::module_::import("numkern._compile.hooks").release();
  return module.attr(name);
}

}  // namespace nk::python
