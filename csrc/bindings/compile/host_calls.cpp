// Calls of functions that have no kernel: NumPy's arrays go in, and ours come out.

#include "bindings/compile/host_calls.h"

#include <pybind11/numpy.h>

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/live_call.h"
#include "bindings/compile/results.h"
#include "core/overlap.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"

namespace nk::python {
namespace {

constexpr int kDeepestArgument = 32;
// In a live call on the CPU, NumPy is quicker than we are on an array of no more elements.
constexpr std::int64_t kMostElementsLeftToNumpy = 64;
// A call on the host costs about as much as this many queued operations.
constexpr std::int64_t kOperationsInAHostCall = 3;

class HostCall {
 public:
  explicit HostCall(py::handle name) : name_(name) {}

  // `value`, with NumPy's arrays for ours. Containers are copied only if they hold one.
  py::object lend(py::handle value, int depth = 0) {
    if (ArrayObject* object = as_array_object(value)) return lend_array(*object);
    auto result = py::reinterpret_borrow<py::object>(value);
    if (depth > kDeepestArgument) return result;
    if (PyDict_CheckExact(value.ptr())) {
      for (const auto& [key, item] : py::reinterpret_borrow<py::dict>(value)) {
        const py::object lent = lend(item, depth + 1);
        if (lent.is(item)) continue;
        if (result.is(value)) result = value.attr("copy")();
        result[key] = lent;
      }
    } else if (PyList_CheckExact(value.ptr()) || PyTuple_CheckExact(value.ptr())) {
      for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(value.ptr()); ++i) {
        const py::handle item = PySequence_Fast_GET_ITEM(value.ptr(), i);
        const py::object lent = lend(item, depth + 1);
        if (lent.is(item)) continue;
        if (result.is(value)) result = checked(PySequence_List(value.ptr()));
        result[py::int_(i)] = lent;
      }
      if (PyTuple_CheckExact(value.ptr()) && !result.is(value)) return py::tuple(result);
    }
    return result;
  }

  // Takes the only reference in hand, since the count tells whether anything else holds the result.
  py::object adopt(py::object value, int depth = 0) {
    PyObject* raw = value.ptr();
    for (const auto& [ours, numpys] : lent_) {
      if (numpys.is(value)) return py::reinterpret_borrow<py::object>(ours);
    }
    if (is_plain_ndarray(value)) return adopt_array(std::move(value), false);
    if (is_numpy_scalar(value) && gives_nk_arrays_ && live_ == nullptr) {
      const py::object adopted = adopt_array(to_ndarray("compile", value), true);
      return as_array(adopted) != nullptr ? adopted : value;
    }
    if (depth < kDeepestArgument && value.ref_count() == 1 &&
        (PyTuple_Check(raw) || PyList_CheckExact(raw))) {
      for (PyObject*& item : items_in(raw)) {
        py::object taken = checked(std::exchange(item, py::none().release().ptr()));
        Py_SETREF(item, adopt(std::move(taken), depth + 1).release().ptr());
      }
    }
    return value;
  }

  // Without a live call, nothing else would carry writes to a GPU's arrays back there.
  void write_back() const {
    for (const auto& [ours, numpys, before] : downloads_) {
      if (!numpys.attr("tobytes")().equal(before))
        assign(*as_array(ours), to_device(borrow("", numpys).value(), as_array(ours)->device()));
    }
  }

  void count() const {
    if (live_ == nullptr) return;
    live_->counts.operations += kOperationsInAHostCall;
    live_->counts.elements += elements_;
  }

 private:
  py::object lend_array(ArrayObject& object) {
    for (const auto& [ours, numpys] : lent_) {
      if (ours.is(object.handle())) return numpys;
    }
    const Array x = admit("compile", object);
    if (!x.device().is_cpu() && x.ndim() > 0 && !name_.is_none() &&
        !std::exchange(has_warned_, true))
      hook("warn_of_fallback")(name_, to_python(x.device()));
    gives_nk_arrays_ = gives_nk_arrays_ || !object.role.is_stand_in;
    elements_ += x.size();
    py::object ndarray = lend_to_numpy(object);
    if (object.role.is_scalar) return ndarray[py::tuple()];
    lent_.emplace_back(object.handle(), ndarray);
    if (!x.device().is_cpu() && x.writable() && (live_ == nullptr || live_->device() != x.device()))
      downloads_.emplace_back(object.handle(), ndarray, ndarray.attr("tobytes")());
    return ndarray;
  }

  py::object adopt_array(py::object ndarray, bool is_scalar) {
    const Role role{!gives_nk_arrays_, is_scalar};
    const std::optional<Array> view = try_borrow(ndarray);
    if (live_ == nullptr) {
      if (!gives_nk_arrays_) return ndarray;
      if (view) return to_python(with_owner(*view, ndarray), role);
      if (py::dtype(ndarray.attr("dtype")).kind() != 'c') return ndarray;
      fail<TypeError>(std::string(py::str(name_)),
                      " gives complex numbers, which an nk.Array cannot hold; pass x.numpy()");
    }
    elements_ += py::reinterpret_borrow<py::array>(ndarray).size();
    if (!view || !is_only_reference(ndarray)) return ndarray;
    if (!live_->device().is_cpu()) {
      const Array uploaded = [&] {
        const GilRelease release;
        return to_device(*view, live_->device());
      }();
      return to_python(uploaded, role);
    }
    const std::int64_t size = view->size();
    if (role.is_stand_in && !live_->keeps_stand_ins &&
        (size <= kMostElementsLeftToNumpy || live_->leaves_to_numpy(size)))
      return ndarray;
    return to_python(with_owner(*view, ndarray), role);
  }

  py::handle name_;
  LiveCall* live_ = LiveCall::active();
  std::vector<std::pair<py::handle, py::object>> lent_;
  std::vector<std::tuple<py::handle, py::object, py::object>> downloads_;
  bool gives_nk_arrays_ = false;
  bool has_warned_ = false;
  std::int64_t elements_ = 0;
};

bool holds_nk_array(py::handle value, int depth = 0) {
  if (const ArrayObject* object = as_array_object(value)) return !object->role.is_stand_in;
  if (depth > kDeepestArgument) return false;
  const auto holds = [depth](PyObject* item) { return holds_nk_array(item, depth + 1); };
  if (PyDict_CheckExact(value.ptr())) {
    PyObject* item = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(value.ptr(), &position, nullptr, &item) != 0;) {
      if (holds(item)) return true;
    }
  }
  return (PyList_CheckExact(value.ptr()) || PyTuple_Check(value.ptr())) &&
         std::ranges::any_of(items_in(value), holds);
}

py::object as_stand_in(py::handle x) {
  ArrayObject* object = as_array_object(x);
  if (object == nullptr || object->role.is_stand_in) return py::reinterpret_borrow<py::object>(x);
  return to_python(object->array, {true, object->role.is_scalar});
}

// What the operation would have given, had all its operands been NumPy's.
py::object as_numpys(py::handle x) {
  const ArrayObject* object = as_array_object(x);
  if (object == nullptr || is_tracing() || Live::active() != nullptr || object->array.is_traced() ||
      !object->array.device().is_cpu()) {
    return as_stand_in(x);
  }
  const Array& array = object->array;
  return object->role.is_scalar ? to_numpy_scalar(array.data<void>(), array.dtype())
                                : to_numpy(array);
}

py::object call_on_host(Call& call) {
  HostCall host(call["name"].object);
  const py::object args = host.lend(call["args"].object);
  const py::object kwargs = host.lend(call["kwargs"].object);
  if (!PyTuple_Check(args.ptr()) || !PyDict_Check(kwargs.ptr()))
    fail<TypeError>("call_on_host: needs a tuple and a dict");
  py::object result;
  {
    // Whatever the function calls back gets real arrays too.
    const Live::Pause eagerly;
    result = checked(PyObject_Call(call["function"].object.ptr(), args.ptr(), kwargs.ptr()));
  }
  host.write_back();
  result = host.adopt(std::move(result));
  host.count();
  return result;
}

}  // namespace

py::object as_callers(py::handle result, py::handle operands) {
  if (!holds_nk_array(result) || holds_nk_array(operands))
    return py::reinterpret_borrow<py::object>(result);
  if (as_array(result) != nullptr) return as_numpys(result);
  py::list items;
  for (const py::handle item : result) items.append(as_numpys(item));
  // A named tuple is made from a sequence by _make.
  const py::handle type = py::type::handle_of(result);
  return py::getattr(type, "_make", type)(items);
}

void bind_host_calls(const py::module_& scope) {
  scope.attr("MOST_ELEMENTS_LEFT_TO_NUMPY") = kMostElementsLeftToNumpy;
  define(scope, "lend(array, /)", "A NumPy array that sees writes to it, and whose writes it sees.",
         [](Call& call) {
           ArrayObject* object = as_array_object(call["array"].object);
           if (object == nullptr) call["array"].refuse("an nk.Array");
           return lend_to_numpy(*object);
         });
  define(scope, "lend_all(name, value, /)", "The value, with such arrays for any stand-ins in it.",
         [](Call& call) {
           const py::handle value = call["value"].object;
           if (holds_nk_array(value) || Live::active() == nullptr)
             return py::reinterpret_borrow<py::object>(value);
           return HostCall(call["name"].object).lend(value);
         });
  define(scope, "role(x, /)", "(is a stand-in, is a scalar)", [](Call& call) {
    const Role role = role_of(call["x"].object);
    return py::make_tuple(role.is_stand_in, role.is_scalar);
  });
  define(scope, "as_stand_in(x, /)",
         "An nk.Array as a stand-in for NumPy's; anything else as it is.",
         [](Call& call) { return as_stand_in(call["x"].object); });
  define(scope, "are_stand_ins(x, /)", "Whether the plain function would have no nk.Array in it.",
         [](Call& call) { return py::bool_(!holds_nk_array(call["x"].object)); });
  define(
      scope, "as_callers(result, operands, /)",
      "A composite's result as NumPy's if its operands are, though it made nk.Arrays on the way.",
      [](Call& call) { return as_callers(call["result"].object, call["operands"].object); });
  define(scope, "address(x, /)", "(space, position) of the first element, on any device.",
         [](Call& call) {
           const Array x = call.array("x");
           const Address address = address_of(x.device(), x.buffer());
           return py::make_tuple(address.space, address.position);
         });
  define(scope, "is_writable(x, /)", "Whether an nk.Array may be written to.", [](Call& call) {
    const Array* x = as_array(call["x"].object);
    if (x == nullptr) call["x"].refuse("an nk.Array");
    return py::bool_(x->writable());
  });
  define(scope, "is_traceable(x, /)", "Whether it is an array that a stand-in can stand for.",
         [](Call& call) {
           const py::handle x = call["x"].object;
           return py::bool_(as_array(x) != nullptr || can_borrow_or_mend(x));
         });
  define(scope, "can_borrow(x, /)", "Whether it is NumPy's, and a kernel can use its own memory.",
         [](Call& call) {
           const py::handle x = call["x"].object;
           return py::bool_(can_borrow_or_mend(x) && try_borrow(x).has_value());
         });
  define(scope, "call_on_host(name, function, args, kwargs, /)",
         "Calls function on NumPy's arrays. Unless name is None, leaving a GPU gives a warning.",
         call_on_host);
}

}  // namespace nk::python
