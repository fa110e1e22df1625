// The class nk.Array, with its attributes. Its methods join it from the other files.

#include "bindings/array/array_object.h"

#include <structmember.h>

#include "bindings/calls/argument.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/live_call.h"
#include "bindings/interop/exchange.h"
#include "ops/arrays/views.h"

namespace nk::python {

PyTypeObject* array_type = nullptr;

namespace {

void destroy(PyObject* self) {
  auto* object = reinterpret_cast<ArrayObject*>(self);
  if (object->call != nullptr) object->call->forget(*object);
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  object->array.~Array();
  Py_XDECREF(object->original);
  PyObject_Free(self);
  Py_DECREF(array_type);
}

template <auto Get>
PyObject* get_attribute(PyObject* self, void* /*closure*/) {
  return guarded("", [&] { return py::object(Get(*reinterpret_cast<ArrayObject*>(self))); });
}

py::object shape_of(ArrayObject& x) { return to_python(x.array.shape()); }
py::object dtype_of_object(ArrayObject& x) { return to_python(x.array.dtype()); }
py::object ndim_of(ArrayObject& x) { return py::int_(x.array.ndim()); }
py::object size_of(ArrayObject& x) { return py::int_(x.array.size()); }
py::object nbytes_of(ArrayObject& x) { return py::int_(x.array.nbytes()); }
py::object device_of(ArrayObject& x) { return to_python(x.array.device()); }

// An attribute is no call, so for an interceptor these two turn to their primitives.
py::object transposed(ArrayObject& x) {
  if (is_intercepted()) return x.handle().attr("transpose")();
  return to_python(permute_dims(admit("T", x)), x.role);
}

py::object matrix_transposed(ArrayObject& x) {
  if (is_intercepted())
    return py::module_::import("numkern._core").attr("matrix_transpose")(x.handle());
  return to_python(matrix_transpose(admit("mT", x)), x.role);
}

py::object byte_strides(ArrayObject& x) {
  Dims strides = x.array.strides();
  for (std::int64_t& stride : strides) stride *= itemsize(x.array.dtype());
  return to_python(strides);
}

// `isinstance` asks for this when the real class does not match.
py::object apparent_class(ArrayObject& x) {
  if (!x.role.is_stand_in) return py::type::of(x.handle());
  return hook("apparent_class")(x.handle(), x.role.is_scalar);
}

// Inside a compiled function, it has all the members of NumPy's arrays.
PyObject* get_member(PyObject* self, PyObject* name) {
  // `hasattr(x, "__len__")` is the usual way to tell an array from a scalar.
  if (const Role role = role_of(self); role.is_stand_in && role.is_scalar) {
    for (const char* lacking : {"__len__", "__iter__"}) {
      if (PyUnicode_CompareWithASCIIString(name, lacking) == 0)
        return PyErr_Format(PyExc_AttributeError, "a NumPy scalar has no attribute '%s'", lacking);
    }
  }
  PyObject* found = PyObject_GenericGetAttr(self, name);
  if (found != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0 ||
      PyUnicode_READ_CHAR(name, 0) == '_' || !answers_as_numpy(self)) {
    return found;
  }
  PyErr_Clear();
  return guarded("", [&] { return hook("numpy_member")(py::handle(self), py::handle(name)); });
}

// As NumPy's arrays allow, for their stand-ins.
int set_shape(PyObject* self, PyObject* value, void* /*closure*/) {
  ArrayObject& x = *reinterpret_cast<ArrayObject*>(self);
  if (!x.role.is_stand_in || x.array.is_traced() || value == nullptr) {
    PyErr_SetString(PyExc_AttributeError, "an nk.Array's shape cannot be set; use reshape()");
    return -1;
  }
  PyObject* done = guarded("shape", [&] {
    x.array = reshape(x.array, Argument{"shape", "shape", value}.dims(), false);
    if (x.original != nullptr) py::handle(x.original).attr("shape") = py::handle(value);
    return py::none();
  });
  Py_XDECREF(done);
  return done != nullptr ? 0 : -1;
}

}  // namespace

const Array* as_array(py::handle object) {
  const ArrayObject* found = as_array_object(object);
  return found != nullptr ? &found->array : nullptr;
}

Role role_of(py::handle object) {
  const ArrayObject* found = as_array_object(object);
  return found != nullptr ? found->role : Role();
}

bool answers_as_numpy(py::handle array) {
  return role_of(array).is_stand_in || is_tracing() || Live::active() != nullptr;
}

py::object to_python(Array&& array, Role role) {
  ArrayObject* object = PyObject_New(ArrayObject, array_type);
  if (object == nullptr) throw py::error_already_set();
  new (&object->array) Array(std::move(array));
  object->weak_references = object->original = nullptr;
  object->role = role;
  object->is_shared = false;
  object->call = nullptr;
  if (LiveCall* call = LiveCall::active()) call->remember(*object);
  return py::reinterpret_steal<py::object>(object->handle());
}

py::object to_python(Array array) { return to_python(std::move(array), {}); }

void bind_array_class(py::module_& module) {
  // Python keeps pointers into these.
  static auto attributes = std::to_array<PyGetSetDef>({
      {"shape", get_attribute<shape_of>, set_shape, "The extent of each axis."},
      {"strides", get_attribute<byte_strides>, nullptr, "The step along each axis, in bytes."},
      {"dtype", get_attribute<dtype_of_object>, nullptr, "The elements' type, as a NumPy dtype."},
      {"ndim", get_attribute<ndim_of>, nullptr, "The number of axes."},
      {"size", get_attribute<size_of>, nullptr, "The number of elements."},
      {"nbytes", get_attribute<nbytes_of>, nullptr, "The size times the item size."},
      {"device", get_attribute<device_of>, nullptr, "Where the elements are."},
      {"T", get_attribute<transposed>, nullptr, "A view with the axes reversed."},
      {"mT", get_attribute<matrix_transposed>, nullptr, "A view with the last two axes swapped."},
      {"__class__", get_attribute<apparent_class>},
      {},
  });
  static auto members = std::to_array<PyMemberDef>({
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references), READONLY},
      {},
  });
  auto slots = std::to_array<PyType_Slot>({
      {Py_tp_doc, const_cast<char*>("A strided array on one device. asarray() makes one.")},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
      {Py_tp_getattro, reinterpret_cast<void*>(get_member)},
      {Py_tp_getset, attributes.data()},
      {Py_tp_members, members.data()},
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {},
  });
  PyType_Spec spec{"numkern.Array", sizeof(ArrayObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  const py::object type = checked(PyType_FromSpec(&spec));
  array_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  type.attr("__hash__") = py::none();
  module.attr("Array") = type;
}

}  // namespace nk::python
