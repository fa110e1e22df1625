#include "ops/math/elementwise.h"

#include "bindings/calls/call.h"
#include "core/support/text.h"
#include "ops/complex/functions.h"

namespace nk::python {
namespace {

py::object apply_unary(Call& call, ScalarOp op) {
  const Value x = call.value("x");
  const Out out = call.out();
  return call.compute([&] { return apply(op, x, out); });
}

py::object apply_binary(Call& call, ScalarOp op) {
  const Value x1 = call.value("x1");
  const Value x2 = call.value("x2");
  const Out out = call.out();
  return call.compute([&] { return apply(op, x1, x2, out); });
}

void bind_table(py::module_& module) {
  const py::dict arities;
  module.attr("table_arities") = arities;
  for (const ScalarOpInfo& row : kScalarOps) {
    if (row.doc.empty()) continue;
    arities[py::str(row.name)] = int{row.arity};
    const ScalarOp op = row.op;
    if (row.arity == 1) {
      define(module, text(row.name, "(x, /, *, out=None)"), row.doc,
             [op](Call& call) { return apply_unary(call, op); });
    } else {
      define(module, text(row.name, "(x1, x2, /, *, out=None)"), row.doc,
             [op](Call& call) { return apply_binary(call, op); });
    }
  }
}

void define_sloped(py::module_& module, std::string_view name, std::string_view doc,
                   Array (*function)(const Array&, const Scalar&, const Out&)) {
  define(module, text(name, "(x, /, *, negative_slope=0, out=None)"), doc, [function](Call& call) {
    const Array x = call.array("x");
    const Scalar slope = call["negative_slope"].scalar();
    const Out out = call.out();
    return call.compute([&] { return function(x, slope, out); });
  });
}

void bind_complex_functions(py::module_& module) {
  define(module, "conj(x, /, *, out=None)",
         "The complex conjugate, which of a real number is a copy.", [](Call& call) {
           const Value x = call.value("x");
           const Out out = call.out();
           return call.compute([&] { return conj(x, out); });
         });
  define(module, "complex_exp2(x, /)", "2 to a complex power.", [](Call& call) {
    const Array x = call.array("x");
    return call.compute([&] { return complex_exp2(x); });
  });
  define(module, "from_parts(real, imag, /, *, out=None)", "The complex numbers with these parts.",
         [](Call& call) {
           const Value re = call.value("real");
           const Value im = call.value("imag");
           const Out out = call.out();
           return call.compute([&] { return from_parts(re, im, out); });
         });
}

}  // namespace

void bind_elementwise(py::module_& module) {
  bind_table(module);
  bind_complex_functions(module);
  define(module, "log(x, /, *, base=None, out=None)",
         "The natural logarithm, or that to the given base.", [](Call& call) {
           if (call["base"].is_none()) return apply_unary(call, ScalarOp::log);
           const Value x = call.value("x");
           const double base = call["base"].real();
           const Out out = call.out();
           return call.compute([&] { return log(x, base, out); });
         });
  define(module, "gelu(x, /, *, approximate='none', out=None)",
         "x times the normal distribution function of x, or with 'tanh' its usual approximation.",
         [](Call& call) {
           return apply_unary(call, call["approximate"].choice<ScalarOp>(
                                        {{"none", ScalarOp::gelu}, {"tanh", ScalarOp::gelu_tanh}}));
         });
  define(module, "where(condition, x1, x2, /, *, out=None)", "x1 where condition is true, else x2.",
         [](Call& call) {
           const Value condition = call.uploaded_value("condition");
           const Value x1 = call.value("x1");
           const Value x2 = call.value("x2");
           const Out out = call.out();
           return call.compute_array([&] { return where(condition, x1, x2, out); });
         });
  define(module, "clip(x, /, min=None, max=None, *, out=None)",
         "x limited to [min, max]. NaN goes through.", [](Call& call) {
           const Value x = call.value("x");
           const Bound min = call.optional_value("min");
           const Bound max = call.optional_value("max");
           const Out out = call.out();
           return call.compute([&] { return clip(x, min, max, out); });
         });
  define(module, "clip_mask(x, /, min, max, *, out=None)",
         "1 where min <= x <= max, else 0, in x's dtype.", [](Call& call) {
           const Array x = call.array("x");
           const Bound min = call.optional_value("min");
           const Bound max = call.optional_value("max");
           const Out out = call.out();
           return call.compute([&] { return clip_mask(x, min, max, out); });
         });
  define_sloped(module, "relu", "x where x > 0, else negative_slope * x. NaN goes through.", relu);
  define_sloped(module, "relu_mask", "1 where x > 0, else negative_slope, in x's dtype.",
                relu_mask);
}

}  // namespace nk::python
