#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "bindings/calls/python.h"
#include "ops/scalar.h"

// NumPy's arrays, scalars and dtypes, in and out. `op` names the operation in errors.

namespace nk::python {

py::handle numpy();
bool is_ndarray(py::handle object);
// Not of a subclass.
bool is_plain_ndarray(py::handle object);

// np.asarray(object), refusing masked arrays. `dtype` is what the caller will cast it to.
py::object to_ndarray(std::string_view op, py::handle object, std::optional<DType> dtype = {});
// A view of an ndarray's memory that does not keep it alive. Nothing if the array is unaligned or
// byte-swapped, which `native_copy` mends.
std::optional<Array> borrow(std::string_view op, py::handle ndarray);
// The same, but nothing too for a dtype or a rank that an nk.Array cannot have.
std::optional<Array> try_borrow(py::handle ndarray);
// Whether it is a plain ndarray, or a memory map, that `borrow` takes as it is or once mended.
bool can_borrow_or_mend(py::handle object);
py::object native_copy(py::handle ndarray);
// `borrowed`, holding a reference to the object whose memory it views.
Array with_owner(const Array& borrowed, py::handle owner);
// That object, or null for an owner of another kind.
py::handle python_owner(const std::shared_ptr<void>& owner);

// An ndarray over the memory of a CPU array, which it keeps alive.
py::object to_numpy(const Array& array);
py::object to_numpy_scalar(void* element, DType dtype);
bool is_numpy_scalar(py::handle object);

// Python's numbers are weak; NumPy's scalars keep their dtype. Nothing for the rest.
std::optional<Scalar> to_scalar(std::string_view op, py::handle object);

DType to_dtype(std::string_view op, py::handle object);
py::object to_python(DType dtype);

}  // namespace nk::python
