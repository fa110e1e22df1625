#include "bindings/calls/function.h"

#include <algorithm>
#include <stdexcept>

#include "bindings/calls/call.h"
#include "bindings/compile/hooks.h"
#include "core/support/error.h"

namespace nk::python {
namespace {

py::object parse_default(std::string_view spelling) {
  if (spelling == "None") return py::none();
  if (spelling == "True" || spelling == "False") return py::bool_(spelling == "True");
  if (spelling.starts_with('\'')) return py::str(spelling.data() + 1, spelling.size() - 2);
  const py::str number(spelling.data(), spelling.size());
  const bool is_real = spelling.find_first_of(".e") != std::string_view::npos;
  return checked(is_real ? PyNumber_Float(number.ptr()) : PyNumber_Long(number.ptr()));
}

// Never freed: Python keeps pointers into it.
struct Function {
  Signature signature;
  Body body;
  std::string doc;
  // A method's class, else null.
  PyTypeObject* owner;
  PyMethodDef method{};
};

// Each function's `self` is a small module whose state points to it. Python then treats the
// function as any module's: it prints, and pickles, by its name.
PyModuleDef carrier_definition{PyModuleDef_HEAD_INIT, "numkern._core", nullptr, sizeof(Function*)};

Function*& carried_function(PyObject* carrier) {
  return *static_cast<Function**>(PyModule_GetState(carrier));
}

// A method of nk.Array has failed. Inside a compiled function, it must still do what NumPy's does.
PyObject* retry_as_numpy(const std::string& name, std::span<PyObject* const> values,
                         PyObject* keywords) {
  if (values.empty() || as_array(values[0]) == nullptr || !answers_as_numpy(values[0]))
    return nullptr;
  return guarded(name, [&] {
    const py::error_already_set raised;
    if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
    const py::tuple args(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) args[i] = py::handle(values[i]);
    const py::dict kwargs;
    for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i)
      kwargs[PyTuple_GET_ITEM(keywords, i)] = py::handle(values.data()[values.size() + i]);
    return hook("retry_method")(name, raised.value(), args, kwargs);
  });
}

PyObject* invoke(PyObject* carrier, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  const Function& function = *carried_function(carrier);
  PyObject* result = guarded(function.signature.name(), [&] {
    // Methods take their first argument's class for granted: an nk.Array owns its memory.
    if (function.owner != nullptr && count > 0 && Py_TYPE(values[0]) != function.owner) {
      const py::handle owner(reinterpret_cast<PyObject*>(function.owner));
      Argument{function.signature.name(), "self", values[0]}.refuse(
          text("numkern's ", std::string(py::str(owner.attr("__name__")))));
    }
    Call call(function.signature, values, count, keywords);
    return function.body(call);
  });
  if (result != nullptr || function.owner != array_type) return result;
  return retry_as_numpy(function.signature.name(), std::span(values, count), keywords);
}

}  // namespace

Signature::Signature(std::string_view spelling) : name_(spelling.substr(0, spelling.find('('))) {
  std::string_view rest = spelling.substr(name_.size() + 1, spelling.size() - name_.size() - 2);
  bool keyword_only = false;
  while (!rest.empty()) {
    std::string_view item = rest.substr(0, rest.find(", "));
    rest.remove_prefix(std::min(rest.size(), item.size() + 2));
    if (item == "/") {
      positional_only_ = parameters_.size();
      continue;
    }
    if (item.starts_with('*')) {
      keyword_only = true;
      item.remove_prefix(1);
      if (item.empty()) continue;
      collects_ = true;
    }
    const std::size_t equals = item.find('=');
    Parameter& parameter = parameters_.emplace_back();
    parameter.name = item.substr(0, equals);
    if (equals != std::string_view::npos) {
      parameter.fallback = parse_default(item.substr(equals + 1)).release();
    }
    if (!keyword_only) positional_ = parameters_.size();
  }
}

std::size_t Signature::position(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters_, parameter, &Parameter::name);
  if (found == parameters_.end()) fail<std::logic_error>(name_, " has no parameter ", parameter);
  return found - parameters_.begin();
}

Signature::Bound Signature::bind(PyObject* const* values, std::size_t positional,
                                 PyObject* keywords, py::object& collected) const {
  if (positional > positional_ && !collects_) {
    fail<TypeError>(name_, "() takes at most ", positional_, " positional arguments, but ",
                    positional, " were given");
  }
  Bound bound(values, values + std::min(positional, positional_));
  bound.resize(parameters_.size());
  if (collects_) {
    const py::tuple rest(positional - std::min(positional, positional_));
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = py::handle(values[positional_ + i]);
    bound[positional_] = collected = rest;
  }
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto keyword = py::handle(PyTuple_GET_ITEM(keywords, i)).cast<std::string_view>();
    const std::size_t place =
        std::ranges::find(parameters_, keyword, &Parameter::name) - parameters_.begin();
    if (place == parameters_.size()) {
      fail<TypeError>(name_, "() got an unexpected keyword argument '", keyword, "'");
    }
    if (place < positional_only_)
      fail<TypeError>(name_, "() takes '", keyword, "' by position only");
    if (bound[place]) fail<TypeError>(name_, "() got multiple values for argument '", keyword, "'");
    bound[place] = values[positional + i];
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    if (!bound[i]) bound[i] = parameters_[i].fallback;
    if (!bound[i]) fail<TypeError>(name_, "() is missing the argument '", parameters_[i].name, "'");
  }
  return bound;
}

void define(py::handle scope, std::string_view signature, std::string_view doc, Body body) {
  const bool is_method = PyType_Check(scope.ptr());
  // CPython reads the signature from the docstring's first line, when "--" follows it.
  auto* function =
      new Function{Signature(signature), std::move(body), text(signature, "\n--\n\n", doc),
                   is_method ? reinterpret_cast<PyTypeObject*>(scope.ptr()) : nullptr};
  const char* name = function->signature.name().c_str();
  function->method = {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(invoke)),
                      METH_FASTCALL | METH_KEYWORDS, function->doc.c_str()};
  const py::object carrier = checked(PyModule_Create(&carrier_definition));
  carried_function(carrier.ptr()) = function;

  const py::object module_name = scope.attr(is_method ? "__module__" : "__name__");
  const py::object callable =
      checked(PyCFunction_NewEx(&function->method, carrier.ptr(), module_name.ptr()));
  scope.attr(name) = is_method ? checked(PyInstanceMethod_New(callable.ptr())) : callable;
}

}  // namespace nk::python
