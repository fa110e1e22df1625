// The elementwise functions that are written over the rows of core/scalar_ops.def.

#include "bindings/calls/call.h"
#include "core/support/text.h"
#include "ops/math/elementwise.h"
#include "ops/math/float_parts.h"
#include "ops/math/formula.h"
#include "ops/math/integers.h"
#include "ops/math/special.h"

namespace nk::python {
namespace {

using UnaryFunction = std::function<Array(const Value&, const Out&)>;
using BinaryFunction = std::function<Array(const Value&, const Value&, const Out&)>;

void define_unary(py::module_& module, const char* name, std::string_view doc,
                  const UnaryFunction& function) {
  define(module, text(name, "(x, /, *, out=None)"), doc, [function](Call& call) {
    const Value x = call.value("x");
    const Out out = call.out();
    return call.compute([&] { return function(x, out); });
  });
}

// A ufunc of NumPy's joins the table's rows, from which Python makes the public function.
void define_ufunc(py::module_& module, const char* name, std::string_view doc,
                  const UnaryFunction& function) {
  module.attr("table_arities")[name] = 1;
  define_unary(module, name, doc, function);
}

void define_binary_ufunc(py::module_& module, const char* name, std::string_view doc,
                         const BinaryFunction& function) {
  module.attr("table_arities")[name] = 2;
  define(module, text(name, "(x1, x2, /, *, out=None)"), doc, [function](Call& call) {
    const Value x1 = call.value("x1");
    const Value x2 = call.value("x2");
    const Out out = call.out();
    return call.compute([&] { return function(x1, x2, out); });
  });
}

void define_float_ufunc(py::module_& module, const char* name, std::string_view doc,
                        Term (*formula)(Term, Term)) {
  define_binary_ufunc(module, name, doc, [=](const Value& x1, const Value& x2, const Out& out) {
    return evaluate_formula(name, formula, x1, x2, out);
  });
}

void define_shift(py::module_& module, const char* name, std::string_view doc, ScalarOp op) {
  define_binary_ufunc(module, name, doc, [op](const Value& x1, const Value& x2, const Out& out) {
    return apply(op, x1, x2, out);
  });
}

py::object to_pair(const Call& call, const std::pair<Array, Array>& results) {
  return py::make_tuple(call.to_result(results.first, true), call.to_result(results.second, true));
}

void bind_pairs(py::module_& module) {
  define(module, "divmod(x1, x2, /)", "", [](Call& call) {
    const Value x1 = call.value("x1");
    const Value x2 = call.value("x2");
    return to_pair(call, call.run([&] { return nk::divmod(x1, x2); }));
  });
  for (const auto& [name, function] : {std::pair{"modf", &nk::modf}, {"frexp", &nk::frexp}}) {
    define(module, text(name, "(x, /)"), "", [function = function](Call& call) {
      const Value x = call.value("x");
      return to_pair(call, call.run([&] { return function(x); }));
    });
  }
}

}  // namespace

void bind_formulas(py::module_& module) {
  define_shift(module, "bitwise_left_shift", "x1 << x2. A count out of range gives 0.",
               ScalarOp::shift_left);
  define_shift(module, "bitwise_right_shift",
               "x1 >> x2. A count out of range gives 0, or -1 if x1 is negative.",
               ScalarOp::shift_right);
  define_ufunc(module, "bitwise_count", "The number of 1 bits in abs(x), as uint8.", bitwise_count);
  define_binary_ufunc(module, "gcd", "The greatest common divisor of abs(x1) and abs(x2).", gcd);
  define_binary_ufunc(module, "lcm", "The least common multiple of abs(x1) and abs(x2).", lcm);

  define_binary_ufunc(module, "ldexp", "x1 * 2**x2, for integers x2.", nk::ldexp);
  define_binary_ufunc(module, "nextafter", "The float next to x1 in the direction of x2.",
                      nk::nextafter);
  define_ufunc(module, "spacing", "The step from x to the next float, as NumPy gives it.", spacing);
  bind_pairs(module);
  define_binary_ufunc(module, "fmax", "The larger of the two; NaN only if both are.", nk::fmax);
  define_binary_ufunc(module, "fmin", "The smaller of the two; NaN only if both are.", nk::fmin);

  define_float_ufunc(module, "heaviside", "0 where x1 < 0, x2 where x1 == 0, and 1 where x1 > 0.",
                     special::heaviside);
  define_float_ufunc(module, "logaddexp", "log(exp(x1) + exp(x2)), without overflow.",
                     special::logaddexp);
  define_float_ufunc(module, "logaddexp2", "log2(2**x1 + 2**x2), without overflow.",
                     special::logaddexp2);
  for (const auto& [name, formula] : {std::pair{"erfc", &special::erfc},
                                      {"ndtr", &special::ndtr},
                                      {"erfinv", &special::erfinv},
                                      {"gammaln", &special::gammaln},
                                      {"logit", &special::logit},
                                      {"i0", &special::i0},
                                      {"sinc", &special::sinc}}) {
    define_unary(module, name, "",
                 [name = name, formula = formula](const Value& x, const Out& out) {
                   return evaluate_formula(name, formula, x, out);
                 });
  }
}

}  // namespace nk::python
