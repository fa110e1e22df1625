#pragma once

#include <optional>
#include <string_view>
#include <unordered_set>

#include "bindings/python.h"
#include "graph/recorder.h"
#include "ops/scalar.h"

// How Python's objects enter a trace.

namespace nk::python {

inline bool is_tracing() { return graph::Recorder::active() != nullptr; }

Array admit_slowly(std::string_view op, const Array& array);
// An nk.Array as an operand: while tracing, a real one is captured. Refuses a traced one that has
// outlived its trace.
inline Array admit(std::string_view op, const Array& array) {
  return array.is_traced() || is_tracing() ? admit_slowly(op, array) : array;
}
// While tracing: captures `view`, the memory of `ndarray`.
Array admit_numpy(const Array& view, py::handle ndarray, bool upload);

std::optional<Scalar> as_traced_scalar(py::handle object);

// Notes a 0-d result where NumPy gives a scalar, if it is traced.
void note_numpy_scalar(const Array& result);
// Whether the plain function would hold a NumPy scalar here, which `+=` replaces and never changes.
bool stands_for_numpy_scalar(const Array& array);

// The NumPy arrays that this thread's trace has captured, for as long as it lives.
class CaptureLog {
 public:
  CaptureLog();
  ~CaptureLog();
  CaptureLog(const CaptureLog&) = delete;
  CaptureLog& operator=(const CaptureLog&) = delete;

  void add(py::handle ndarray);
  // Refuses a trace during which Python changed one, since a run would see only the last values.
  void check_unchanged() const;

  // Whether the function closes over an nk.Array, and whether it was given one.
  bool has_nk_arrays = false;
  bool has_nk_arguments = false;
  // The handles of the traced arrays that stand for NumPy scalars.
  std::unordered_set<void*> scalars;

 private:
  CaptureLog* outer_;
  // From each array's id to the array and its checksum.
  py::dict seen_;
};

}  // namespace nk::python
