#include "bindings/calls/method.h"

#include <structmember.h>

#include <array>

namespace nk::python {
namespace {

struct MethodObject {
  PyObject base;
  vectorcallfunc call;
  PyObject* function;
};

PyObject* function_of(PyObject* method) {
  return reinterpret_cast<MethodObject*>(method)->function;
}

PyObject* call_method(PyObject* self, PyObject* const* values, std::size_t count,
                      PyObject* keywords) {
  return PyObject_Vectorcall(function_of(self), values, count, keywords);
}

PyObject* bind_method(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  if (instance == nullptr) return Py_NewRef(function_of(self));
  return PyMethod_New(function_of(self), instance);
}

// The function's name, docstring and signature are the method's, for help().
PyObject* get_method_attribute(PyObject* self, PyObject* name) {
  if (PyUnicode_CompareWithASCIIString(name, "__doc__") != 0) {
    PyObject* own = PyObject_GenericGetAttr(self, name);
    if (own != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return own;
    PyErr_Clear();
  }
  return PyObject_GetAttr(function_of(self), name);
}

void destroy_method(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_DECREF(function_of(self));
  PyObject_Free(self);
  Py_DECREF(type);
}

PyTypeObject* make_method_type() {
  // Python keeps a pointer into this.
  static auto members = std::to_array<PyMemberDef>({
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(MethodObject, call), READONLY},
      {},
  });
  auto slots = std::to_array<PyType_Slot>({
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind_method)},
      {Py_tp_getattro, reinterpret_cast<void*>(get_method_attribute)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy_method)},
      {Py_tp_members, members.data()},
      {},
  });
  PyType_Spec spec{"numkern._core.method", sizeof(MethodObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                       Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_VECTORCALL |
                       Py_TPFLAGS_METHOD_DESCRIPTOR,
                   slots.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

}  // namespace

py::object unbound_method(py::handle function) {
  // Made with the GIL held. A static's own guard could deadlock against the GIL.
  static constinit PyTypeObject* type = nullptr;
  if (type == nullptr) type = make_method_type();
  MethodObject* method = PyObject_New(MethodObject, type);
  if (method == nullptr) throw py::error_already_set();
  method->call = call_method;
  method->function = function.inc_ref().ptr();
  return py::reinterpret_steal<py::object>(&method->base);
}

}  // namespace nk::python
