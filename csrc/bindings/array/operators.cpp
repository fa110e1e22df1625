// nk.Array's arithmetic, comparison and bitwise operators.

#include "bindings/calls/call.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/hooks.h"
#include "bindings/graphs/tracing.h"
#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/linalg/products.h"
#include "ops/math/elementwise.h"
#include "ops/math/power_operator.h"

namespace nk::python {
namespace {

bool is_plain_operand(py::handle other) {
  return as_array(other) != nullptr || PyFloat_Check(other.ptr()) || PyLong_Check(other.ptr()) ||
         is_plain_ndarray(other) || is_numpy_scalar(other) || PyComplex_Check(other.ptr()) ||
         as_traced_scalar(other) || is_list(other);
}

// Whether an operator should take `other`, rather than let Python ask `other` itself.
bool takes(py::handle self, py::handle other, std::optional<ScalarOp> op) {
  if (!is_plain_operand(other)) return hook("takes_operand")(self, other).cast<bool>();
  // As with NumPy's integers, `[0] * n` repeats the list.
  return !(op == ScalarOp::multiply && is_list(other) && role_of(self).is_scalar &&
           role_of(self).is_stand_in && is_integer(as_array(self)->dtype()));
}

bool is_numpys_array(py::handle x) { return as_array(x) == nullptr || role_of(x).is_stand_in; }

enum class Form : std::uint8_t { forward, reflected, in_place };

// Without `op`, the matrix product.
py::object operate(Call& call, std::optional<ScalarOp> op, Form form) {
  if (!takes(call["self"].object, call["other"].object, op))
    return py::reinterpret_borrow<py::object>(Py_NotImplemented);
  const Value self = call.array("self");
  const Value other = op ? call.value("other") : call.array("other");
  const Value& left = form == Form::reflected ? other : self;
  const Value& right = form == Form::reflected ? self : other;
  const bool is_scalar = role_of(call["self"].object).is_scalar;
  const Out out = form == Form::in_place && !is_scalar ? call.out("self") : Out();
  const bool is_numpys = !op && form != Form::in_place && is_numpys_array(call["self"].object) &&
                         is_numpys_array(call["other"].object);
  return call.compute([&] {
    if (op == ScalarOp::pow && !is_scalar) return raise(left, right, out);
    if (op) return apply(*op, left, right, out);
    const Array &a = *left.array(), &b = *right.array();
    // NumPy has no product of bfloat16, and takes that of float32.
    if (is_numpys && promote(a.dtype(), b.dtype()) == DType::bfloat16)
      return matmul(as_dtype(a, DType::float32), as_dtype(b, DType::float32));
    return matmul(a, b, Precision::full, out);
  });
}

void define_operator(py::handle array, std::string_view name, std::optional<ScalarOp> op,
                     Form form) {
  constexpr std::array kPrefixes{"__", "__r", "__i"};
  define(array, text(kPrefixes[static_cast<std::size_t>(form)], name, "__(self, other, /)"), "",
         [op, form](Call& call) { return operate(call, op, form); });
}

}  // namespace

void bind_operators(py::module_& module) {
  const py::object array = module.attr("Array");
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
                                                           {"lshift", shift_left},
                                                           {"rshift", shift_right},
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

}  // namespace nk::python
