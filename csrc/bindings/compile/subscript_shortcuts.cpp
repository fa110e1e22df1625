#include "bindings/compile/subscript_shortcuts.h"

#include <pybind11/numpy.h>

#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"

namespace nk::python {
namespace {

PyObject* get_method = nullptr;
PyObject* set_method = nullptr;

bool has_shortcuts(const ArrayObject& object) {
  return object.call != nullptr && object.role.is_stand_in && object.call == LiveCall::active() &&
         object.array.device().is_cpu() && !object.call->keeps_stand_ins && !is_intercepted();
}

// Whether it is an ordinary array on the CPU, which no compiled call or interceptor has a say in.
bool is_eager(const ArrayObject& object) {
  return object.call == nullptr && !object.is_transient() && object.array.device().is_cpu() &&
         !object.array.is_traced() && Live::active() == nullptr && !is_tracing() &&
         !is_intercepted();
}

std::span<PyObject* const> items_of(PyObject* const& key) {
  if (!PyTuple_CheckExact(key)) return {&key, 1};
  return items_in(key);
}

bool is_integer_index(PyObject* item) {
  return PyLong_CheckExact(item) || (is_numpy_scalar(item) && PyIndex_Check(item) != 0);
}

// Null unless the subscript is integers that name one element.
std::byte* element_at(const Array& x, PyObject* key) {
  const std::span<PyObject* const> items = items_of(key);
  if (items.size() != x.ndim()) return nullptr;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    if (!is_integer_index(items[axis])) return nullptr;
    const std::int64_t extent = x.shape()[axis];
    const Py_ssize_t index = PyNumber_AsSsize_t(items[axis], nullptr);
    if (index == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (index < -extent || index >= extent) return nullptr;
    offset += (index < 0 ? index + extent : index) * x.strides()[axis];
  }
  return x.buffer().address() + offset * itemsize(x.dtype());
}

// A view that does not keep the memory alive.
Array view_of_element(const Array& x, std::byte* element) {
  return {kCpu, x.dtype(), {}, {}, {element}, nullptr, x.writable()};
}

// NumPy's own view for the subscript, if the call leaves arrays of its size to NumPy; else null.
py::object small_view(ArrayObject& object, PyObject* key) {
  const auto is_basic = [](PyObject* item) {
    return PySlice_Check(item) || is_integer_index(item);
  };
  if (!object.call->leaves_to_numpy(0) || object.array.ndim() == 0 ||
      !std::ranges::all_of(items_of(key), is_basic))
    return {};
  if (object.original == nullptr) object.original = to_numpy(object.array).release().ptr();
  py::object view = checked(PyObject_GetItem(object.original, key));
  if (!is_ndarray(view)) return {};
  const std::int64_t size = py::reinterpret_borrow<py::array>(view).size();
  if (!object.call->leaves_to_numpy(size)) return {};
  if (!std::exchange(object.is_shared, true))
    object.call->share(object.array, object.array.owner());
  ++object.call->counts.operations;
  object.call->counts.elements += size;
  return view;
}

std::byte* element_if_eager(const ArrayObject& object, PyObject* key) {
  return !PySlice_Check(key) && is_eager(object) ? element_at(object.array, key) : nullptr;
}

PyObject* get_slot(PyObject* self, PyObject* key) {
  return guarded("index", [&] {
    if (ArrayObject& object = *as_array_object(self); has_shortcuts(object)) {
      if (std::byte* element = element_at(object.array, key)) {
        object.call->settle_element(element, itemsize(object.array.dtype()));
        return to_numpy_scalar(element, object.array.dtype());
      }
      if (py::object view = small_view(object, key)) return view;
    } else if (std::byte* element = element_if_eager(object, key)) {
      return to_python(copy(view_of_element(object.array, element)), {.is_scalar = true});
    }
    return checked(PyObject_Vectorcall(get_method, std::array{self, key}.data(), 2, nullptr));
  });
}

// Whether it could store the value at once.
bool store_at_once(ArrayObject& object, PyObject* key, PyObject* value) {
  if (as_array(value) != nullptr || !object.array.writable()) return false;
  std::byte* element = element_at(object.array, key);
  if (element == nullptr) {
    const py::object view = small_view(object, key);
    if (view) view[py::ellipsis()] = py::handle(value);
    return static_cast<bool>(view);
  }
  const DType dtype = object.array.dtype();
  const bool is_number = PyFloat_Check(value) || PyLong_CheckExact(value) || is_numpy_scalar(value);
  if (!is_number || !object.call->skips_queue(1)) return false;
  if (dtype == DType::float64 && PyFloat_Check(value)) {
    *reinterpret_cast<double*>(element) = PyFloat_AS_DOUBLE(value);
  } else {
    to_numpy(view_of_element(object.array, element))[py::tuple()] = py::handle(value);
  }
  return true;
}

// The same outside a compiled call, for Python's real numbers and for elements of the same dtype.
bool store_eagerly(const ArrayObject& object, PyObject* key, PyObject* value) {
  std::byte* element = element_if_eager(object, key);
  if (element == nullptr) return false;
  const Array target = view_of_element(object.array, element);
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) {
    assign(target, to_scalar("assign", value).value());
    return true;
  }
  const ArrayObject* source = as_array_object(value);
  if (source == nullptr || source->array.dtype() != target.dtype() || !is_eager(*source))
    return false;
  assign(target, source->array);
  return true;
}

int set_slot(PyObject* self, PyObject* key, PyObject* value) {
  PyObject* done = guarded("assign", [&]() -> py::object {
    if (value == nullptr) fail<ValueError>("an array's elements cannot be deleted");
    ArrayObject& object = *as_array_object(self);
    const bool is_stored = has_shortcuts(object) ? store_at_once(object, key, value)
                                                 : store_eagerly(object, key, value);
    if (is_stored) return py::none();
    return checked(
        PyObject_Vectorcall(set_method, std::array{self, key, value}.data(), 3, nullptr));
  });
  Py_XDECREF(done);
  return done != nullptr ? 0 : -1;
}

}  // namespace

void add_subscript_shortcuts() {
  const py::handle type(reinterpret_cast<PyObject*>(array_type));
  get_method = py::object(type.attr("__getitem__")).release().ptr();
  set_method = py::object(type.attr("__setitem__")).release().ptr();
  array_type->tp_as_mapping->mp_subscript = get_slot;
  array_type->tp_as_mapping->mp_ass_subscript = set_slot;
}

}  // namespace nk::python
