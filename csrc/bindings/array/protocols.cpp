// NumPy's two override protocols, for the calls that go straight to a primitive or a composite.
// All others, and what follows an error, are left to numkern/_dispatch/protocols.py.

#include <pybind11/numpy.h>

#include <algorithm>

#include "bindings/calls/call.h"
#include "bindings/calls/method.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/host_calls.h"

namespace nk::python {
namespace {

// Both are held for ever.
struct Protocol {
  // The Python method, which takes any call.
  PyObject* general = nullptr;
  // A dict: from a ufunc to its primitive, or from a function to (definition, primitive or None).
  PyObject* counterparts = nullptr;
};

Protocol ufunc_protocol;
Protocol function_protocol;

py::object retry_protocol(py::handle function, py::handle args, py::handle kwargs,
                          const py::error_already_set& raised) {
  if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
  return hook("retry_protocol")(raised.value(), function, args, kwargs);
}

// Of an nk.Array or a plain one of NumPy's. Any other object counts as a scalar.
Dims shape_of_any(PyObject* x) {
  if (const ArrayObject* ours = as_array_object(x)) return ours->array.shape();
  if (!is_plain_ndarray(x)) return {};
  const auto* fields = py::detail::array_proxy(x);
  return {fields->dimensions, fields->dimensions + fields->nd};
}

// A 0-d array of NumPy's may be a scalar that NumPy has converted, which Python undoes.
bool is_direct_operand(PyObject* x) {
  if (as_array_object(x) != nullptr || PyFloat_CheckExact(x) || PyLong_CheckExact(x)) return true;
  return is_plain_ndarray(x) ? !shape_of_any(x).empty() : is_numpy_scalar(x);
}

// The array of `out=(array,)`, if no input needs its help to take its shape; else null.
PyObject* direct_out(std::span<PyObject* const> inputs, PyObject* keywords, PyObject* given) {
  if (PyTuple_GET_SIZE(keywords) != 1 || ascii_text(PyTuple_GET_ITEM(keywords, 0)) != "out" ||
      !PyTuple_CheckExact(given) || PyTuple_GET_SIZE(given) != 1) {
    return nullptr;
  }
  PyObject* out = PyTuple_GET_ITEM(given, 0);
  if (as_array_object(out) == nullptr && !is_plain_ndarray(out)) return nullptr;
  const auto fills = [shape = shape_of_any(out)](PyObject* x) { return shape_of_any(x) == shape; };
  return std::ranges::any_of(inputs, fills) ? out : nullptr;
}

// (self, ufunc, method, *inputs, **kwargs)
PyObject* answer_ufunc(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count,
                       PyObject* keywords) {
  const auto generally = [&] {
    return PyObject_Vectorcall(ufunc_protocol.general, values, count, keywords);
  };
  if (count < 4 || count > 5 || ascii_text(values[2]) != "__call__") return generally();
  const std::span inputs(values + 3, values + count);
  PyObject* primitive = PyDict_GetItem(ufunc_protocol.counterparts, values[1]);
  if (primitive == nullptr || !std::ranges::all_of(inputs, is_direct_operand)) return generally();
  std::array<PyObject*, 3> arguments{};
  std::ranges::copy(inputs, arguments.begin());
  if (keywords != nullptr) {
    if (PyTuple_GET_SIZE(keywords) == 0) return generally();
    arguments[inputs.size()] = direct_out(inputs, keywords, values[count]);
    if (arguments[inputs.size()] == nullptr) return generally();
  }
  if (PyObject* result = PyObject_Vectorcall(primitive, arguments.data(), inputs.size(), keywords))
    return result;
  return guarded("", [&] {
    const py::error_already_set raised;
    const auto [args, kwargs] = packed(inputs.data(), count - 3, keywords);
    return retry_protocol(values[1], args, kwargs, raised);
  });
}

// Whether a definition would hand it to its primitive as it is.
bool needs_no_conversion(PyObject* argument) {
  const auto is_plain = [](PyObject* x) {
    const ArrayObject* ours = as_array_object(x);
    return ours != nullptr ? ours->array.ndim() > 0 : PyLong_CheckExact(x) || PyFloat_CheckExact(x);
  };
  if (!PyList_CheckExact(argument) && !PyTuple_CheckExact(argument)) return is_plain(argument);
  const std::span<PyObject*> items = items_in(argument);
  return std::ranges::all_of(
      items, [&](PyObject* item) { return Py_TYPE(item) == Py_TYPE(items[0]) && is_plain(item); });
}

// (self, function, types, args, kwargs)
PyObject* answer_function(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count,
                          PyObject* keywords) {
  const auto is_plain_type = [](PyObject* type) {
    return type == reinterpret_cast<PyObject*>(array_type) ||
           type == reinterpret_cast<PyObject*>(py::detail::npy_api::get().PyArray_Type_);
  };
  const bool is_direct = count == 5 && keywords == nullptr && PyTuple_CheckExact(values[2]) &&
                         std::ranges::all_of(items_in(values[2]), is_plain_type) &&
                         PyTuple_CheckExact(values[3]) && PyDict_CheckExact(values[4]) &&
                         PyDict_GET_SIZE(values[4]) == 0;
  PyObject* entry = is_direct ? PyDict_GetItem(function_protocol.counterparts, values[1]) : nullptr;
  if (entry == nullptr || !PyTuple_CheckExact(entry) || PyTuple_GET_SIZE(entry) != 2)
    return PyObject_Vectorcall(function_protocol.general, values, count, keywords);
  const std::span<PyObject*> args = items_in(values[3]);
  const bool fits = takes_positional(PyTuple_GET_ITEM(entry, 1), args.size()) &&
                    std::ranges::all_of(args, needs_no_conversion);
  PyObject* counterpart = PyTuple_GET_ITEM(entry, fits ? 1 : 0);
  return guarded("", [&] {
    if (PyObject* result = PyObject_Vectorcall(counterpart, args.data(), args.size(), nullptr))
      return as_callers(checked(result), values[3]);
    const py::error_already_set raised;
    return retry_protocol(values[1], values[3], values[4], raised);
  });
}

template <auto Answer>
void define_protocol(const py::module_& scope, std::string_view installer, Protocol& protocol,
                     const char* name, const char* doc) {
  // Python keeps a pointer to this.
  static PyMethodDef method{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(Answer)),
                            METH_FASTCALL | METH_KEYWORDS, doc};
  define(scope, installer,
         "Has nk.Array's protocol call the counterpart where that is all that general would do.",
         [&protocol, name](Call& call) {
           const Argument counterparts = call["counterparts"];
           if (!PyDict_CheckExact(counterparts.object.ptr())) counterparts.refuse("a dict");
           protocol = {call["general"].object.inc_ref().ptr(), counterparts.object.inc_ref().ptr()};
           const py::object function =
               checked(PyCFunction_NewEx(&method, nullptr, py::str("numkern").ptr()));
           py::handle(reinterpret_cast<PyObject*>(array_type)).attr(name) =
               unbound_method(function);
           return py::none();
         });
}

}  // namespace

void bind_protocols(const py::module_& scope) {
  define_protocol<answer_ufunc>(scope, "answer_ufuncs(general, counterparts, /)", ufunc_protocol,
                                "__array_ufunc__",
                                "__array_ufunc__(self, ufunc, method, *inputs, **kwargs)\n--\n\n");
  define_protocol<answer_function>(
      scope, "answer_functions(general, counterparts, /)", function_protocol, "__array_function__",
      "__array_function__(self, function, types, args, kwargs)\n--\n\n");
}

}  // namespace nk::python
