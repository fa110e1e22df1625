#include "bindings/compile/guards.h"

#include <pybind11/numpy.h>

#include <algorithm>
#include <bit>

#include "bindings/array/array_object.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"

namespace nk::python {
namespace {

constexpr int kDeepestSignature = 8;
// A fingerprint only steers when to trace, so it need not pay for all of a long list.
constexpr Py_ssize_t kMostItemsInAFingerprint = 256;
// Sizes that differ by less than about this many doublings count as alike.
constexpr int kBitsInASizeClass = 2;

void mix(std::uint64_t& state, std::uint64_t value) {
  state = (std::rotl(state, 23) ^ value) * 0x9e3779b97f4a7c15ULL + 1;
}

void mix(std::uint64_t& state, const void* pointer) {
  mix(state, reinterpret_cast<std::uintptr_t>(pointer));
}

std::uint64_t size_class(std::int64_t size) {
  return (std::bit_width(static_cast<std::uint64_t>(std::abs(size))) + kBitsInASizeClass - 1) /
         kBitsInASizeClass;
}

// Adds an array's dtype, device, shape and strides, and gives its size; -1 for any other object.
std::int64_t mix_array(std::uint64_t& state, py::handle object) {
  if (const ArrayObject* ours = as_array_object(object)) {
    const Array& x = ours->array;
    mix(state, static_cast<std::uint64_t>(x.dtype()));
    mix(state, static_cast<std::uint64_t>(x.device().kind));
    for (const std::int64_t extent : x.shape()) mix(state, extent);
    for (const std::int64_t stride : x.strides()) mix(state, stride);
    return x.size();
  }
  if (!is_ndarray(object)) return -1;
  const auto* fields = py::detail::array_proxy(object.ptr());
  mix(state, py::detail::array_descriptor_proxy(fields->descr)->type_num);
  std::int64_t size = 1;
  for (int axis = 0; axis < fields->nd; ++axis) {
    mix(state, fields->dimensions[axis]);
    mix(state, fields->dimensions[axis] > 1 ? fields->strides[axis] : 0);
    size *= fields->dimensions[axis];
  }
  return size;
}

std::uint64_t hash_or_zero(PyObject* value) {
  const Py_hash_t hash = PyObject_Hash(value);
  if (hash == -1) PyErr_Clear();
  return hash;
}

void mix_signature(std::uint64_t& state, PyObject* value, int depth) {
  mix(state, Py_TYPE(value));
  if (PyUnicode_CheckExact(value) || PyBool_Check(value)) return mix(state, hash_or_zero(value));
  if (mix_array(state, value) >= 0 || depth > kDeepestSignature) return;
  if (PyTuple_Check(value) || PyList_CheckExact(value)) {
    for (PyObject* item : items_in(value)) mix_signature(state, item, depth + 1);
  } else if (PyDict_Check(value)) {
    PyObject* key = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &item) != 0;) {
      if (PyUnicode_CheckExact(key)) mix(state, hash_or_zero(key));
      mix_signature(state, item, depth + 1);
    }
  }
}

// For immutable values. The types must match, and floats to the bit: -0.0 is not 0.0.
bool are_equal(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (a == nullptr || Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_Check(a)) {
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(a)) ==
           std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(b));
  }
  if (PyComplex_Check(a)) {
    using Bits = std::array<std::uint64_t, 2>;
    return std::bit_cast<Bits>(reinterpret_cast<PyComplexObject*>(a)->cval) ==
           std::bit_cast<Bits>(reinterpret_cast<PyComplexObject*>(b)->cval);
  }
  if (PyTuple_CheckExact(a)) {
    return std::ranges::equal(items_in(a), items_in(b), are_equal);
  }
  if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a))
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
  return hook("are_equal")(py::handle(a), py::handle(b)).is(py::handle(Py_True));
}

// The dict in which an object keeps its items or attributes; null if it has none.
py::object namespace_of(PyObject* object) {
  if (PyDict_Check(object)) return py::reinterpret_borrow<py::object>(object);
  if (PyType_Check(object))
    return py::reinterpret_borrow<py::object>(reinterpret_cast<PyTypeObject*>(object)->tp_dict);
  PyObject* members = PyObject_GenericGetDict(object, nullptr);
  if (members == nullptr) PyErr_Clear();
  return py::reinterpret_steal<py::object>(members);
}

bool has_keys(PyObject* object, PyObject* expected) {
  const py::object dict = namespace_of(object);
  if (!dict || PyDict_GET_SIZE(dict.ptr()) != PyTuple_GET_SIZE(expected)) return false;
  PyObject* key = nullptr;
  for (Py_ssize_t position = 0, i = 0; PyDict_Next(dict.ptr(), &position, &key, nullptr) != 0;
       ++i) {
    if (i == PyTuple_GET_SIZE(expected) || !are_equal(key, PyTuple_GET_ITEM(expected, i)))
      return false;
  }
  return true;
}

bool is_tuple_or_list(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

// A live call on another thread may have put a gateway in the slot for a while.
bool is_gateway_to(PyObject* value, PyObject* expected) {
  return hook("behind_gateway")(py::handle(value)).is(py::handle(expected));
}

}  // namespace

std::uint64_t signature_of(py::handle args, py::handle kwargs) {
  std::uint64_t state = 0;
  mix_signature(state, args.ptr(), 0);
  mix_signature(state, kwargs.ptr(), 0);
  return state;
}

Guards::Guards(const py::list& program, const py::list& distinct, std::size_t array_count)
    : array_count_(array_count) {
  const auto number = [](py::handle object) {
    const Py_ssize_t value = PyLong_CheckExact(object.ptr()) ? PyLong_AsSsize_t(object.ptr()) : 0;
    PyErr_Clear();
    return value;
  };
  guards_.reserve(program.size());
  for (const py::handle entry : program) {
    const auto field = [entry](int i) { return py::handle(PyTuple_GET_ITEM(entry.ptr(), i)); };
    guards_.push_back({static_cast<Step>(number(field(1))), static_cast<Check>(number(field(3))),
                       static_cast<std::uint32_t>(number(field(0))), number(field(2)),
                       number(field(5)), field(2).ptr(), field(4).ptr(), field(5).ptr()});
  }
  for (const py::handle slot : distinct) distinct_.push_back(slot.cast<std::uint32_t>());
}

py::object Guards::load(const Guard& guard, PyObject* source) {
  const auto borrowed = [](PyObject* value) { return py::reinterpret_borrow<py::object>(value); };
  const auto made = [](PyObject* value) {
    if (value == nullptr) PyErr_Clear();
    return py::reinterpret_steal<py::object>(value);
  };
  if (guard.step == Step::constant) return borrowed(guard.key);
  if (source == nullptr) return {};
  switch (guard.step) {
    case Step::item: {
      const py::object dict = namespace_of(source);
      PyObject* value = dict ? PyDict_GetItemWithError(dict.ptr(), guard.key) : nullptr;
      return value != nullptr ? borrowed(value) : made(nullptr);
    }
    case Step::index:
      if (!is_tuple_or_list(source) || guard.position >= PySequence_Fast_GET_SIZE(source))
        return {};
      return borrowed(PySequence_Fast_GET_ITEM(source, guard.position));
    case Step::attribute: return made(PyObject_GetAttr(source, guard.key));
    case Step::descriptor:
      return made(Py_TYPE(guard.key)->tp_descr_get(guard.key, source, nullptr));
    case Step::call: return made(PyObject_CallOneArg(guard.key, source));
    case Step::itself: return borrowed(source);
    default: break;
  }
  if (!PyFunction_Check(source)) return {};
  const auto* function = reinterpret_cast<PyFunctionObject*>(source);
  if (guard.step == Step::defaults) return borrowed(function->func_defaults);
  if (guard.step == Step::keyword_defaults) return borrowed(function->func_kwdefaults);
  if (guard.step == Step::members) {
    PyObject* members = function->func_dict;
    return borrowed(members != nullptr && PyDict_GET_SIZE(members) > 0 ? members : nullptr);
  }
  PyObject* closure = function->func_closure;
  if (closure == nullptr || guard.position >= PyTuple_GET_SIZE(closure)) return {};
  return borrowed(PyCell_GET(PyTuple_GET_ITEM(closure, guard.position)));
}

bool Guards::passes(const Guard& guard, PyObject* value, Found& found) {
  if (guard.check == Check::none) return true;
  if (guard.check == Check::absent || value == nullptr)
    return guard.check == Check::absent && value == nullptr;
  const bool has_type = reinterpret_cast<PyObject*>(Py_TYPE(value)) == guard.type;
  switch (guard.check) {
    case Check::identical: return value == guard.expected || is_gateway_to(value, guard.expected);
    case Check::equal: return are_equal(value, guard.expected);
    case Check::same_as: return value == found.slots[guard.number].ptr();
    case Check::length: return has_type && PySequence_Fast_GET_SIZE(value) == guard.number;
    case Check::keys: return has_type && has_keys(value, guard.expected);
    case Check::items:
      if (has_type && std::ranges::equal(items_in(value), items_in(guard.expected))) return true;
      return has_type && std::ranges::equal(items_in(value), items_in(guard.expected), are_equal);
    case Check::function:
      return PyFunction_Check(value) && PyFunction_GET_CODE(value) == guard.type &&
             PyFunction_GET_GLOBALS(value) == guard.expected;
    case Check::array:
      found.arrays[guard.number] = value;
      return as_array(value) != nullptr || can_borrow_or_mend(value);
    case Check::scalar: found.scalars.push_back(value); return has_type;
    default: return has_type;
  }
}

std::ptrdiff_t Guards::first_failure(Found& found) const {
  found.arrays.resize(array_count_);
  for (const Guard& guard : guards_) {
    found.slots.push_back(load(guard, found.slots[guard.source].ptr()));
    if (!passes(guard, found.slots.back().ptr(), found)) return std::ssize(found.slots) - 1;
  }
  return -1;
}

bool Guards::hold(Found& found) const {
  if (first_failure(found) >= 0) return false;
  SmallVector<PyObject*, 32> objects;
  for (const std::uint32_t slot : distinct_) objects.push_back(found.slots[slot].ptr());
  std::ranges::sort(objects);
  return std::ranges::adjacent_find(objects) == objects.end();
}

Guards::Fingerprint Guards::fingerprint(Found& found) const {
  Fingerprint print;
  const auto mix_value = [&](PyObject* value) {
    const std::uint64_t hash = hash_or_zero(value);
    mix(print.values, hash);
    if (PyBool_Check(value) || PyUnicode_Check(value)) {
      mix(print.sizes, hash);
    } else if (PyIndex_Check(value) != 0) {
      mix(print.sizes, size_class(static_cast<std::int64_t>(hash)));
    }
  };
  for (const Guard& guard : guards_) {
    if (guard.step == Step::index && guard.position >= kMostItemsInAFingerprint) {
      found.slots.emplace_back();
      continue;
    }
    py::object loaded = load(guard, found.slots[guard.source].ptr());
    PyObject* value = loaded.ptr();
    // The steps from it are safe only for the type that they were written for.
    const bool is_opaque = guard.check == Check::type && value != nullptr &&
                           reinterpret_cast<PyObject*>(Py_TYPE(value)) != guard.type;
    found.slots.push_back(is_opaque ? py::object() : loaded);
    const void* type = value != nullptr ? Py_TYPE(value) : nullptr;
    mix(print.values, type);
    mix(print.sizes, type);
    if (value == nullptr) continue;
    if (const std::int64_t size = mix_array(print.values, value); size >= 0) {
      mix(print.sizes, size_class(size));
    } else if (is_tuple_or_list(value) || PyDict_Check(value)) {
      const Py_ssize_t length = PyDict_Check(value) ? PyDict_GET_SIZE(value) : Py_SIZE(value);
      mix(print.values, length);
      mix(print.sizes, size_class(length));
      if (guard.check == Check::items && is_tuple_or_list(value))
        std::ranges::for_each(items_in(value).last(std::min(length, kMostItemsInAFingerprint)),
                              mix_value);
    } else if (guard.check == Check::scalar && PyIndex_Check(value) == 0) {
      mix(print.floats, hash_or_zero(value));
    } else if (guard.check == Check::equal || guard.check == Check::scalar) {
      if (reinterpret_cast<PyObject*>(Py_TYPE(value)) == guard.type) mix_value(value);
    } else if (PyFunction_Check(value)) {
      mix(print.values, PyFunction_GET_CODE(value));
    } else if (guard.check == Check::identical) {
      mix(print.values, value);
    }
  }
  return print;
}

}  // namespace nk::python
