#pragma once

#include "bindings/calls/python.h"

namespace nk::python {

class LiveCall;

// What an nk.Array is to the Python code that holds it.
struct Role {
  // Inside a compiled function, it may stand in for an array or a scalar of NumPy's.
  bool is_stand_in = false;
  // Where NumPy gives a scalar: a value, which `+=` replaces and never changes.
  bool is_scalar = false;
};

// An instance of nk.Array. It is a plain C type, which is made in a third of pybind11's time.
struct ArrayObject {
  PyObject base;
  PyObject* weak_references;
  Array array;
  Role role;
  // Whether its live call has been told that NumPy can reach its memory.
  bool is_shared;
  // Null, or the real object that it must turn into when its live call ends.
  PyObject* original;
  // The running live call that made it, if any, and its neighbours in that call's list.
  LiveCall* call;
  ArrayObject* previous;
  ArrayObject* next;

  py::handle handle() { return &base; }
  // Whether it may not outlive a live call.
  bool is_transient() const { return role.is_stand_in || original != nullptr; }
};

extern PyTypeObject* array_type;

// Null for any other object.
inline ArrayObject* as_array_object(py::handle object) {
  return Py_TYPE(object.ptr()) == array_type ? reinterpret_cast<ArrayObject*>(object.ptr())
                                             : nullptr;
}

Role role_of(py::handle object);
// Whether an nk.Array must do all that NumPy's can: inside a compiled function, or as a stand-in.
bool answers_as_numpy(py::handle array);
py::object to_python(Array&& array, Role role);
inline py::object to_python(const Array& array, Role role) { return to_python(Array(array), role); }

}  // namespace nk::python
