#pragma once

#include "bindings/calls/argument.h"
#include "ops/arrays/foreign.h"

// Memory shared with other libraries.

namespace nk::python {

// The nk.Array given, or a BufferError that says why its memory cannot be shared.
const Array& shareable(Argument argument);

// `x`, for another library to use. On CUDA, its memory is released only once every stream has
// finished with it: neither side knows what the other has queued.
Array lent(const Array& x);
// The result of `view_of`, made ready to use and kept alive by `owner`; a copy if it is unaligned.
Array adopted(const Array& view, py::handle owner);

// nk.Array's buffer protocol.
int get_buffer(PyObject* self, Py_buffer* view, int flags);

void bind_dlpack(const py::module_& scope);

}  // namespace nk::python
