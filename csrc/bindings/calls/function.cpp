#include "bindings/calls/function.h"

#include <algorithm>
#include <stdexcept>

#include "bindings/calls/call.h"
#include "bindings/calls/interception.h"
#include "bindings/calls/method.h"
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

// Neither this nor a Function is ever freed: Python keeps pointers into them.
struct Primitive {
  Signature signature;
  Body body;
  // As "sum", "nn.conv2d" or "Array.__add__". Empty for the machinery, which is not intercepted.
  std::string label;
  // The class that the body takes its first argument for, else null.
  PyTypeObject* owner;
  // What an interceptor is given to call. Made on first use.
  py::handle bare;
};

// A Python callable that leads to a primitive.
struct Function {
  Primitive* primitive;
  // CPython reads the signature from the first line, when "--" follows it.
  std::string doc;
  // A method's class, else null.
  PyTypeObject* owner = nullptr;
  // Null, or the Python function for the calls that do not fit the primitive's signature.
  py::handle general;
  std::string name = doc.substr(0, doc.find('('));
  PyMethodDef method{};
};

// Each function's `self` is a small module whose state points to it. Python then treats the
// function as any module's: it prints, and pickles, by its name.
PyModuleDef carrier_definition{PyModuleDef_HEAD_INIT, "numkern._core", nullptr, sizeof(Function*)};

Function*& carried_function(PyObject* carrier) {
  return *static_cast<Function**>(PyModule_GetState(carrier));
}

PyObject* invoke(PyObject* carrier, PyObject* const* values, Py_ssize_t count, PyObject* keywords);

py::object make_callable(Function* function, py::handle module_name) {
  function->method = {function->name.c_str(),
                      reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(invoke)),
                      METH_FASTCALL | METH_KEYWORDS, function->doc.c_str()};
  const py::object carrier = checked(PyModule_Create(&carrier_definition));
  carried_function(carrier.ptr()) = function;
  const py::object callable =
      checked(PyCFunction_NewEx(&function->method, carrier.ptr(), module_name.ptr()));
  if (function->owner == array_type) return unbound_method(callable);
  return function->owner != nullptr ? checked(PyInstanceMethod_New(callable.ptr())) : callable;
}

// A method of nk.Array has failed. Inside a compiled function, it must still do what NumPy's does.
PyObject* retry_as_numpy(const std::string& name, PyObject* const* values, Py_ssize_t count,
                         PyObject* keywords) {
  if (count == 0 || as_array(values[0]) == nullptr || !answers_as_numpy(values[0])) return nullptr;
  return guarded(name, [&] {
    const py::error_already_set raised;
    if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
    const auto [args, kwargs] = packed(values, count, keywords);
    return hook("retry_method")(name, raised.value(), args, kwargs);
  });
}

py::object intercepted(Primitive& primitive, PyObject* const* values, Py_ssize_t count,
                       PyObject* keywords) {
  if (!primitive.bare) {
    auto* bare = new Function{&primitive, primitive.signature.name()};
    primitive.bare = make_callable(bare, py::none()).release();
  }
  const auto [args, kwargs] = packed(values, count, keywords);
  return call_interceptor(primitive.label, primitive.bare, args, kwargs);
}

// Every call of a primitive passes here: as a function, a method, an operator or a subscript.
PyObject* invoke(PyObject* carrier, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  const Function& function = *carried_function(carrier);
  Primitive& primitive = *function.primitive;
  if (function.general && !primitive.signature.fits(count, keywords))
    return PyObject_Vectorcall(function.general.ptr(), values, count, keywords);

  PyObject* result = guarded(function.name, [&] {
    // Methods take their first argument's class for granted: an nk.Array owns its memory.
    PyTypeObject* owner = function.owner != nullptr ? function.owner : primitive.owner;
    if (owner != nullptr && count > 0 && Py_TYPE(values[0]) != owner) {
      const py::handle type(reinterpret_cast<PyObject*>(owner));
      Argument{function.name, "self", values[0]}.refuse(
          text("numkern's ", std::string(py::str(type.attr("__name__")))));
    }
    if (is_intercepted() && !primitive.label.empty())
      return intercepted(primitive, values, count, keywords);
    Call call(primitive.signature, values, count, keywords);
    return primitive.body(call);
  });
  if (result != nullptr || function.owner != array_type) return result;
  return retry_as_numpy(function.name, values, count, keywords);
}

std::string label_of(py::handle scope, std::string_view module, std::string_view name) {
  const std::string_view last = module.substr(module.rfind('.') + 1);
  if (last == "calls" || last == "graphs" || last == "functions") return "";
  if (PyType_Check(scope.ptr()))
    return text(std::string(py::str(scope.attr("__name__"))), ".", name);
  return last == "_core" ? std::string(name) : text(last, ".", name);
}

bool is_primitive(PyObject* object) {
  return PyCFunction_Check(object) &&
         PyCFunction_GET_FUNCTION(object) ==
             reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(invoke));
}

py::object with_fast_path(Call& call) {
  PyObject* primitive = call["primitive"].object.ptr();
  if (!is_primitive(primitive)) call["primitive"].refuse("a function of numkern._core");
  PyObject* carrier = PyCFunction_GET_SELF(primitive);
  Function& original = *carried_function(carrier);
  const py::handle general = call["general"].object.inc_ref();
  const py::object module = general.attr("__module__");
  const std::string doc = py::str(call["doc"].object);
  if (call["is_method"].flag())
    return make_callable(new Function{original.primitive, doc, array_type, general}, module);

  // With the same carrier it equals the primitive, which is what the pickles of release 0.1 name.
  // Only its signature and docstring are its own.
  original.general = general;
  auto* described = new Function{original.primitive, doc};
  described->method = original.method;
  described->method.ml_doc = described->doc.c_str();
  return checked(PyCFunction_NewEx(&described->method, carrier, module.ptr()));
}

}  // namespace

std::pair<py::tuple, py::dict> packed(PyObject* const* values, Py_ssize_t count,
                                      PyObject* keywords) {
  const py::tuple args(count);
  for (Py_ssize_t i = 0; i < count; ++i) args[i] = py::handle(values[i]);
  const py::dict kwargs;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i)
    kwargs[PyTuple_GET_ITEM(keywords, i)] = py::handle(values[count + i]);
  return {args, kwargs};
}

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
    parameter.letters = first_letters(parameter.name);
    parameter.keyword = checked(PyUnicode_InternFromString(parameter.name.c_str())).release();
    if (equals != std::string_view::npos) {
      parameter.fallback = parse_default(item.substr(equals + 1)).release();
    }
    if (!keyword_only) positional_ = parameters_.size();
  }
}

std::size_t Signature::position(std::string_view parameter, std::uint64_t letters) const {
  const bool is_short = parameter.size() < sizeof letters;
  for (const Parameter& p : parameters_) {
    if (p.letters == letters && (is_short || p.name == parameter)) return &p - parameters_.data();
  }
  fail<std::logic_error>(name_, " has no parameter ", parameter);
}

std::size_t Signature::find(PyObject* keyword) const {
  // Keywords that are written in a call are interned, and so need no comparison of text.
  auto found = std::ranges::find_if(
      parameters_, [keyword](const Parameter& p) { return p.keyword.ptr() == keyword; });
  if (found == parameters_.end()) {
    found = std::ranges::find_if(parameters_, [keyword](const Parameter& p) {
      return PyUnicode_Compare(p.keyword.ptr(), keyword) == 0;
    });
  }
  return found - parameters_.begin();
}

bool Signature::fits(std::size_t positional, PyObject* keywords) const {
  if (positional < positional_only_ || (positional > positional_ && !collects_)) return false;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    if (find(PyTuple_GET_ITEM(keywords, i)) == parameters_.size()) return false;
  }
  return true;
}

Signature::Bound Signature::bind(PyObject* const* values, std::size_t positional,
                                 PyObject* keywords, py::object& collected) const {
  if (positional > positional_ && !collects_) {
    fail<TypeError>(name_, "() takes at most ", positional_, " positional arguments, but ",
                    positional, " were given");
  }
  Bound bound(values, values + std::min(positional, positional_));
  if (positional == parameters_.size() && keywords == nullptr && !collects_) return bound;
  bound.resize(parameters_.size());
  if (collects_) {
    const py::tuple rest(positional - std::min(positional, positional_));
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = py::handle(values[positional_ + i]);
    bound[positional_] = collected = rest;
  }
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const std::size_t place = find(PyTuple_GET_ITEM(keywords, i));
    if (place == parameters_.size()) {
      fail<TypeError>(name_, "() got an unexpected keyword argument ",
                      std::string(py::repr(PyTuple_GET_ITEM(keywords, i))));
    }
    const std::string& keyword = parameters_[place].name;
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
  auto* owner = PyType_Check(scope.ptr()) ? reinterpret_cast<PyTypeObject*>(scope.ptr()) : nullptr;
  const py::str module = scope.attr(owner != nullptr ? "__module__" : "__name__");
  auto* primitive = new Primitive{Signature(signature), std::move(body), "", owner};
  const std::string& name = primitive->signature.name();
  primitive->label = label_of(scope, std::string(module), name);
  scope.attr(name.c_str()) =
      make_callable(new Function{primitive, text(signature, "\n--\n\n", doc), owner}, module);
}

bool takes_positional(py::handle primitive, std::size_t count) {
  return is_primitive(primitive.ptr()) && carried_function(PyCFunction_GET_SELF(primitive.ptr()))
                                              ->primitive->signature.fits(count, nullptr);
}

void bind_functions(const py::module_& scope) {
  define(scope, "with_fast_path(general, primitive, doc, is_method, /)",
         "A function or method that runs the primitive if a call fits it, else general.",
         with_fast_path);
  bind_interception(scope);
  bind_protocols(scope);
}

}  // namespace nk::python
