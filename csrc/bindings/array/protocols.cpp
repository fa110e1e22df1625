// NumPy's two override protocols, for the calls that go straight to a primitive or a composite.
// All others, and what follows an error, are left to numkern/_dispatch/protocols.py.

#include <pybind11/numpy.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/array/eager.h"
#include "bindings/calls/call.h"
#include "bindings/calls/method.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/compile/host_calls.h"
#include "ops/lowering/fast_path.h"

namespace nk::python {
namespace {

// Both are held for ever.
struct Protocol {
  // The Python method, which takes any call.
  PyObject* general = nullptr;
  // A dict: from a ufunc to its primitive or composite, or from a function to (definition,
  // primitive or None, whether the primitive is for vectors and matrices alone).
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

// NumPy widens this dtype in some functions, which Python knows.
bool is_numpys_bfloat16(PyObject* x) {
  const ArrayObject* ours = as_array_object(x);
  return ours != nullptr && ours->role.is_stand_in && ours->array.dtype() == DType::bfloat16;
}

// A 0-d array of NumPy's may be a scalar that NumPy has converted, which Python undoes.
bool is_direct_operand(PyObject* x) {
  if (as_array_object(x) != nullptr) return !is_numpys_bfloat16(x);
  if (PyFloat_CheckExact(x) || PyLong_CheckExact(x)) return true;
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
  if (const Array *x = as_array(inputs[0]), *target = as_array(out);
      x != nullptr && target != nullptr && x->shape() == target->shape()) {
    return out;
  }
  const auto fills = [shape = shape_of_any(out)](PyObject* x) { return shape_of_any(x) == shape; };
  return std::ranges::any_of(inputs, fills) ? out : nullptr;
}

bool is_true_array(PyObject* x) { return as_array(x) != nullptr && !role_of(x).is_stand_in; }

// Of a primitive that is a row of the table of scalar operations.
std::optional<ScalarOp> scalar_op_of(PyObject* primitive, std::ptrdiff_t arity) {
  // The GIL guards it, and primitives are never freed.
  static auto& known = *new std::unordered_map<PyObject*, const ScalarOpInfo*>;
  auto found = known.find(primitive);
  if (found == known.end()) {
    const std::string name = py::str(py::handle(primitive).attr("__name__"));
    const auto row = std::ranges::find(kScalarOps, name, &ScalarOpInfo::name);
    // A row without a docstring has no primitive, though a formula may have its name.
    const bool is_bound = row != std::end(kScalarOps) && !row->doc.empty();
    found = known.emplace(primitive, is_bound ? &*row : nullptr).first;
  }
  const ScalarOpInfo* row = found->second;
  return row != nullptr && row->arity == arity ? std::optional(row->op) : std::nullopt;
}

// NumPy's protocol alone takes as long as its own small call, so ours has no time for a `Call`.
// Null unless the operands are a few values in ordinary nk.Arrays. `out` may be null.
py::object apply_eagerly(PyObject* primitive, std::span<PyObject* const> inputs, PyObject* out) {
  constexpr std::int64_t kMostElementsAtOnce = 1 << 12;
  const Array* x1 = as_eager_array(inputs.front());
  const Array* x2 = as_eager_array(inputs.back());
  const Array* target = out != nullptr ? as_eager_array(out) : nullptr;
  if (x1 == nullptr || x2 == nullptr || (out != nullptr && target == nullptr) || x1->ndim() == 0 ||
      x1->size() > kMostElementsAtOnce || !is_eager_call()) {
    return {};
  }
  const std::optional<ScalarOp> op = scalar_op_of(primitive, std::ssize(inputs));
  if (!op || !takes_fast_path(*op, *x1, *x2, target)) return {};
  Array result = apply_fast_path(*op, *x1, *x2, target);
  return out != nullptr ? py::reinterpret_borrow<py::object>(out)
                        : to_python(std::move(result), {});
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
  // A composite makes nk.Arrays, which are the right kind only if it was given one.
  const bool is_composite = !PyCFunction_Check(primitive);
  if (is_composite && (keywords != nullptr || std::ranges::none_of(inputs, is_true_array)))
    return generally();
  // NumPy's power may be a square root, which Python knows.
  if (!is_composite && as_array_object(inputs[0]) != nullptr && role_of(inputs[0]).is_stand_in &&
      scalar_op_of(primitive, std::ssize(inputs)) == ScalarOp::pow) {
    return generally();
  }
  std::array<PyObject*, 3> arguments{};
  std::ranges::copy(inputs, arguments.begin());
  if (keywords != nullptr) {
    if (PyTuple_GET_SIZE(keywords) == 0) return generally();
    arguments[inputs.size()] = direct_out(inputs, keywords, values[count]);
    if (arguments[inputs.size()] == nullptr) return generally();
  }
  return guarded("ufunc", [&] {
    if (!is_composite) {
      if (py::object result = apply_eagerly(primitive, inputs, arguments[inputs.size()]))
        return result;
    }
    if (PyObject* result =
            PyObject_Vectorcall(primitive, arguments.data(), inputs.size(), keywords))
      return checked(result);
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

bool is_vector_or_matrix(PyObject* x) {
  const Array* array = as_array(x);
  return array != nullptr && array->ndim() > 0 && array->ndim() <= 2;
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
                         PyDict_GET_SIZE(values[4]) == 0 && !is_numpys_bfloat16(values[0]);
  PyObject* entry = is_direct ? PyDict_GetItem(function_protocol.counterparts, values[1]) : nullptr;
  if (entry == nullptr || !PyTuple_CheckExact(entry) || PyTuple_GET_SIZE(entry) != 3)
    return PyObject_Vectorcall(function_protocol.general, values, count, keywords);
  const std::span<PyObject*> args = items_in(values[3]);
  const bool fits =
      takes_positional(PyTuple_GET_ITEM(entry, 1), args.size()) &&
      std::ranges::all_of(
          args, PyTuple_GET_ITEM(entry, 2) == Py_True ? is_vector_or_matrix : needs_no_conversion);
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
