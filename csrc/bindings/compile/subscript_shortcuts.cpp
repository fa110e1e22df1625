#include "bindings/compile/subscript_shortcuts.h"

#include <pybind11/numpy.h>

#include "bindings/array/eager.h"
#include "bindings/array/subscript.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/fast_path.h"

namespace nk::python {
namespace {

PyObject* get_method = nullptr;
PyObject* set_method = nullptr;

bool has_shortcuts(const ArrayObject& object) {
  return object.call != nullptr && object.role.is_stand_in && object.call == LiveCall::active() &&
         object.array.device().is_cpu() && !object.call->keeps_stand_ins && !is_intercepted();
}

std::span<PyObject* const> items_of(PyObject* const& key) {
  if (!PyTuple_CheckExact(key)) return {&key, 1};
  return items_in(key);
}

bool is_integer_index(PyObject* item) {
  return PyLong_CheckExact(item) || (is_numpy_scalar(item) && PyIndex_Check(item) != 0);
}

// Nothing unless the item is an integer within the axis. Outside compiled calls, it may be one of
// our own scalars.
std::optional<std::int64_t> place_named(PyObject* item, std::int64_t extent) {
  std::int64_t index = 0;
  if (is_integer_index(item)) {
    index = PyNumber_AsSsize_t(item, nullptr);
    if (index == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  } else if (const Array* x = as_eager_array(item); x != nullptr && x->dtype() == DType::int64 &&
                                                    role_of(item).is_scalar && x->ndim() == 0 &&
                                                    is_eager_call()) {
    index = *x->data<std::int64_t>();
  } else {
    return std::nullopt;
  }
  if (index < -extent || index >= extent) return std::nullopt;
  return index < 0 ? index + extent : index;
}

// Null unless the subscript is integers that name one element.
std::byte* element_at(const Array& x, PyObject* key) {
  const std::span<PyObject* const> items = items_of(key);
  if (items.size() != x.ndim()) return nullptr;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    if (PySlice_Check(items[axis])) return nullptr;
    const std::optional<std::int64_t> place = place_named(items[axis], x.shape()[axis]);
    if (!place) return nullptr;
    offset += *place * x.strides()[axis];
  }
  return x.buffer().address() + offset * itemsize(x.dtype());
}

// Nothing unless the subscript is integers, slices and None.
std::optional<Array> basic_view(const Array& x, PyObject* key) {
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;
  std::size_t axis = 0;
  const auto keep = [&](const AxisSlice& kept) {
    offset += kept.offset;
    shape.push_back(kept.extent);
    strides.push_back(kept.stride);
  };
  for (PyObject* item : items_of(key)) {
    if (item == Py_None) {
      keep({0, 1, 0});
      continue;
    }
    if (axis == x.ndim()) return std::nullopt;
    const std::int64_t extent = x.shape()[axis];
    const std::int64_t stride = x.strides()[axis++];
    if (PySlice_Check(item)) {
      keep(slice_of_axis(item, extent, stride));
    } else if (const std::optional<std::int64_t> place = place_named(item, extent)) {
      offset += *place * stride;
    } else {
      return std::nullopt;
    }
  }
  for (; axis < x.ndim(); ++axis) keep({0, x.shape()[axis], x.strides()[axis]});
  if (shape.size() > kMaxRank) return std::nullopt;
  if (element_count(shape) == 0) offset = 0;
  return x.view(std::move(shape), std::move(strides), offset);
}

// Nothing unless the subscript is a short vector or list of integers, or a short mask.
std::optional<Array> few_rows(const Array& x, PyObject* key) {
  if (const Array* index = as_eager_array(key)) return index_fast_path(x, *index);
  if (is_plain_ndarray(key)) {
    const std::optional<Array> index = try_borrow(key);
    return index ? index_fast_path(x, *index) : std::nullopt;
  }
  std::array<std::int64_t, 64> places;
  if (!PyList_CheckExact(key) || items_in(key).size() > places.size()) return std::nullopt;
  std::int64_t count = 0;
  for (PyObject* item : items_in(key)) {
    if (!PyLong_CheckExact(item)) return std::nullopt;
    places[count++] = PyNumber_AsSsize_t(item, nullptr);
  }
  return index_fast_path(x, {kCpu, DType::int64, {count}, {1}, {places.data()}});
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

// Null if the general path must take the subscript.
py::object read_eagerly(const Array& x, PyObject* key) {
  if (std::byte* element = element_at(x, key))
    return to_python(copy(view_of_element(x, element)), {.is_scalar = true});
  const Array* index = as_array(key);
  const bool is_vector =
      index != nullptr ? index->ndim() > 0 : PyList_CheckExact(key) || is_plain_ndarray(key);
  std::optional<Array> result = is_vector ? few_rows(x, key) : basic_view(x, key);
  return result ? to_python(*std::move(result), {}) : py::object();
}

PyObject* get_slot(PyObject* self, PyObject* key) {
  return guarded("index", [&] {
    if (ArrayObject& object = *as_array_object(self); has_shortcuts(object)) {
      if (std::byte* element = element_at(object.array, key)) {
        object.call->settle_element(element, itemsize(object.array.dtype()));
        return to_numpy_scalar(element, object.array.dtype());
      }
      if (py::object view = small_view(object, key)) return view;
    } else if (as_eager_array(self) != nullptr && is_eager_call()) {
      if (py::object result = read_eagerly(object.array, key)) return result;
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
bool store_eagerly(PyObject* self, PyObject* key, PyObject* value) {
  const Array* x = as_eager_array(self);
  std::byte* element = x != nullptr && is_eager_call() ? element_at(*x, key) : nullptr;
  if (element == nullptr) return false;
  const Array target = view_of_element(*x, element);
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) {
    assign(target, to_scalar("assign", value).value());
    return true;
  }
  const Array* source = as_eager_array(value);
  if (source == nullptr || source->dtype() != target.dtype()) return false;
  assign(target, *source);
  return true;
}

int set_slot(PyObject* self, PyObject* key, PyObject* value) {
  PyObject* done = guarded("assign", [&]() -> py::object {
    if (value == nullptr) fail<ValueError>("an array's elements cannot be deleted");
    ArrayObject& object = *as_array_object(self);
    const bool is_stored =
        has_shortcuts(object) ? store_at_once(object, key, value) : store_eagerly(self, key, value);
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
