#pragma once

#include <optional>
#include <string_view>

#include "bindings/calls/python.h"
#include "graph/record/recorder.h"
#include "ops/scalar.h"

// How Python's objects enter a trace.

namespace nk::python {

inline bool is_tracing() { return graph::Recorder::active() != nullptr; }

// Captures a real array, and refuses a traced one that is not of this thread's trace.
Array admit_to_trace(std::string_view op, const Array& array);
// While tracing: captures `view`, the memory of `ndarray`.
Array admit_numpy(const Array& view, py::handle ndarray, bool upload);
// While tracing: the values on the host, if they are the same at every call.
std::optional<Array> known_values(const Array& traced);

std::optional<Scalar> as_traced_scalar(py::handle object);

}  // namespace nk::python
