// nk.Array's conversions, shape methods and operators.

#include "bindings/call.h"
#include "bindings/numpy.h"
#include "bindings/tracing.h"
#include "core/error.h"
#include "graph/recorder.h"
#include "ops/copies.h"
#include "ops/elementwise.h"
#include "ops/power_operator.h"
#include "ops/products.h"
#include "ops/views.h"

namespace nk::python {
namespace {

// Refuses a traced array, which has no values.
Array readable_self(Call& call) {
  Array self = call.array("self");
  if (!self.is_traced()) return self;
  if (call.op() == "__bool__") {
    fail<TypeError>(
        "a compiled function cannot branch on a traced array, whose values are unknown while "
        "it is traced; use np.where, or decide outside the function");
  }
  fail<TypeError>(
      "a traced array has no values, so it cannot become a Python number or a NumPy array, or be "
      "written into one; keep to NumPy's and numkern's functions, make arrays with np.zeros_like "
      "or nk.zeros, or return it and convert the result");
}

py::object download(Call& call) {
  const Array self = readable_self(call);
  return to_numpy(call.run([&] { return to_device(self, kCpu); }));
}

py::object only_element(Call& call) {
  if (const Array self = readable_self(call); self.size() != 1) {
    fail<ValueError>(call.op(), ": needs exactly one element, not shape ", self.shape());
  }
  return download(call).attr("item")();
}

// f(2, 3) and f((2, 3)) mean the same.
Argument unpacked(const Call& call, std::string_view name) {
  Argument argument = call[name];
  if (py::len(argument.object) == 1) argument.object = PyTuple_GET_ITEM(argument.object.ptr(), 0);
  return argument;
}

// NumPy prints only the edges of a large array, so only they are downloaded. Each long axis keeps
// one more element at both ends than is shown, which leaves NumPy something to elide.
py::object download_edges(Call& call, std::int64_t shown) {
  const Array self = readable_self(call);
  const std::int64_t kept = shown + 1;
  Dims shape;
  Dims strides;
  Dims joined_shape = self.shape();
  for (std::size_t axis = 0; axis < self.ndim(); ++axis) {
    const std::int64_t extent = self.shape()[axis];
    const bool splits =
        shown >= 0 && extent / 2 > kept && shape.size() + self.ndim() - axis < kMaxRank;
    if (splits) {
      shape.push_back(2);
      strides.push_back((extent - kept) * self.strides()[axis]);
      joined_shape[axis] = 2 * kept;
    }
    shape.push_back(splits ? kept : extent);
    strides.push_back(self.strides()[axis]);
  }
  try {
    return to_numpy(call.run(
        [&] { return reshape(to_device(self.view(shape, strides), kCpu), joined_shape); }));
  } catch (const UnsupportedError&) {
    // An adapter may hold a dtype that it has no kernels for.
    return download(call);
  }
}

bool is_summarized(const Array& x) {
  return py::int_(x.size()) > py::object(numpy().attr("get_printoptions")()["threshold"]);
}

std::string values_text(Call& call, const char* separator, const char* prefix) {
  using namespace py::literals;
  const py::object format = numpy().attr("array2string");
  if (!is_summarized(readable_self(call))) {
    return py::str(format(download(call), "separator"_a = separator, "prefix"_a = prefix));
  }
  const py::object shown = numpy().attr("get_printoptions")()["edgeitems"];
  return py::str(format(download_edges(call, Argument{call.op(), "edgeitems", shown}.integer()),
                        "separator"_a = separator, "prefix"_a = prefix, "threshold"_a = 0));
}

py::object represent(Call& call) {
  const Array* given = as_array(call["self"].object);
  const Array self = given != nullptr && given->is_traced() ? *given : call.array("self");
  if (self.is_traced())
    return py::str(text("Array(traced, shape=", self.shape(), ", dtype=", self.dtype(), ")"));
  return py::str(text("Array(", values_text(call, ", ", "Array("),
                      self.size() == 0 || is_summarized(self) ? text(", shape=", self.shape()) : "",
                      ", dtype=", self.dtype(), ", device='", self.device(), "')"));
}

void bind_conversions(py::handle array) {
  define(array, "numpy(self, /)", "A NumPy array: a view on the CPU, a download from a GPU.",
         download);
  define(array, "item(self, /)", "The only element, as a Python number.", only_element);
  define(array, "to_device(self, device, /)",
         "The array on device: itself if it is there, else a copy.", [](Call& call) {
           const Array self = call.array("self");
           const Device device = graph::Recorder::place(call["device"].device());
           if (device == self.device())
             return py::reinterpret_borrow<py::object>(call["self"].object);
           call.use_device(device);
           call.expect_long_work();
           return call.compute_array([&] { return to_device(self, device); });
         });
  define(array, "__array__(self, /, dtype=None, copy=None)", "", [](Call& call) {
    if (!readable_self(call).device().is_cpu()) {
      fail<TypeError>("an array on ", call.device(),
                      " is not downloaded implicitly; call its numpy() method");
    }
    return numpy().attr("asarray")(download(call), call["dtype"].object,
                                   py::arg("copy") = call["copy"].object);
  });
  define(array, "__bool__(self, /)", "", [](Call& call) { return py::bool_(only_element(call)); });
  for (const char* name : {"__int__", "__float__", "__index__"}) {
    define(array, text(name, "(self, /)"), "", [name](Call& call) {
      if (const Array self = call.array("self"); self.ndim() != 0) {
        fail<TypeError>("only a 0-d array converts to a Python number, not shape ", self.shape());
      }
      return download(call).attr(name)();
    });
  }
  define(array, "__repr__(self, /)", "", represent);
  define(array, "__str__(self, /)", "", [](Call& call) -> py::object {
    if (is_tracing()) return represent(call);
    const bool is_scalar = readable_self(call).ndim() == 0;
    return is_scalar ? py::str(download(call)) : py::str(values_text(call, " ", ""));
  });
  define(array, "__format__(self, spec, /)", "", [](Call& call) -> py::object {
    const py::handle spec = call["spec"].object;
    const bool is_plain = readable_self(call).ndim() > 0 && spec.equal(py::str(""));
    return is_plain ? py::str(call["self"].object) : download(call).attr("__format__")(spec);
  });
  for (const char* signature : {"__copy__(self, /)", "__deepcopy__(self, memo, /)"}) {
    define(array, signature, "", [](Call& call) { return call["self"].object.attr("copy")(); });
  }
}

void bind_shape_methods(py::handle array) {
  define(array, "reshape(self, /, *shape, copy=None)",
         "The same elements in a new shape: a view where one exists, else a copy.", [](Call& call) {
           const Array self = call.array("self");
           const Dims shape = unpacked(call, "shape").dims();
           const std::optional<bool> copy = call["copy"].optional(&Argument::flag);
           return call.compute_array([&] { return reshape(self, shape, copy); });
         });
  define(array, "transpose(self, /, *axes)",
         "A view with the axes in the given order, by default reversed.", [](Call& call) {
           const bool given = py::len(call["axes"].object) > 0;
           const Axes axes = given ? unpacked(call, "axes").axes() : Axes();
           return to_python(permute_dims(call.array("self"), axes));
         });
}

// Whether an operator should take `other`, rather than let Python ask `other` itself.
bool is_operand(py::handle other) {
  return as_array(other) != nullptr || PyFloat_Check(other.ptr()) || PyLong_Check(other.ptr()) ||
         as_traced_scalar(other) || is_list(other) || py::hasattr(other, "__array__");
}

enum class Form : std::uint8_t { forward, reflected, in_place };

// Without `op`, the matrix product.
void define_operator(py::handle array, std::string_view name, std::optional<ScalarOp> op,
                     Form form) {
  constexpr std::array kPrefixes{"__", "__r", "__i"};
  define(array, text(kPrefixes[static_cast<std::size_t>(form)], name, "__(self, other, /)"), "",
         [op, form](Call& call) {
           if (!is_operand(call["other"].object)) {
             return py::reinterpret_borrow<py::object>(Py_NotImplemented);
           }
           const Value self = call.array("self");
           const Value other = op ? call.value("other") : call.array("other");
           const Value& left = form == Form::reflected ? other : self;
           const Value& right = form == Form::reflected ? self : other;
           const bool is_scalar = stands_for_numpy_scalar(*self.array());
           const Out out = form == Form::in_place && !is_scalar ? call.out("self") : Out();
           return call.compute([&] {
             if (op == ScalarOp::pow && !is_scalar) return raise(left, right, out);
             return op ? apply(*op, left, right, out)
                       : matmul(*left.array(), *right.array(), Precision::full, out);
           });
         });
}

void bind_operators(py::handle array) {
  using enum ScalarOp;
  using Row = std::pair<std::string_view, std::optional<ScalarOp>>;
  for (const auto& [name, op] : std::initializer_list<Row>{{"add", add},
                                                           {"sub", subtract},
                                                           {"mul", multiply},
                                                           {"truediv", divide},
                                                           {"floordiv", floor_divide},
                                                           {"mod", remainder},
                                                           {"pow", pow},
                                                           {"and", bitwise_and},
                                                           {"or", bitwise_or},
                                                           {"xor", bitwise_xor},
                                                           {"matmul", std::nullopt}}) {
    for (const Form form : {Form::forward, Form::reflected, Form::in_place}) {
      define_operator(array, name, op, form);
    }
  }
  for (const auto& [name, op] : std::initializer_list<Row>{{"eq", equal},
                                                           {"ne", not_equal},
                                                           {"lt", less},
                                                           {"le", less_equal},
                                                           {"gt", greater},
                                                           {"ge", greater_equal}}) {
    define_operator(array, name, op, Form::forward);
  }
  for (const auto& [name, op] : std::initializer_list<Row>{
           {"neg", negative}, {"abs", abs}, {"invert", bitwise_invert}, {"pos", std::nullopt}}) {
    define(array, text("__", name, "__(self, /)"), "", [op = op](Call& call) {
      const Array self = call.array("self");
      return call.compute([&] { return op ? nk::apply(*op, self) : copy(self); });
    });
  }
}

}  // namespace

void bind_array_methods(py::module_& module) {
  const py::object array = module.attr("Array");
  bind_conversions(array);
  bind_shape_methods(array);
  bind_operators(array);
}

}  // namespace nk::python
