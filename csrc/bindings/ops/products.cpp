#include "ops/linalg/products.h"

#include "bindings/calls/call.h"
#include "core/support/text.h"
#include "ops/linalg/blas.h"
#include "ops/linalg/complex_products.h"
#include "ops/linalg/sum_of_products.h"

namespace nk::python {
namespace {

void define_summary(py::handle scope, std::string_view name, std::string_view doc,
                    Array (*function)(const Array&, const Out&)) {
  define(scope, text(name, "(x, /, *, out=None)"), doc, [function](Call& call) {
    const Array x = call.array("x");
    const Out out = call.out();
    return call.compute([&] { return function(x, out); });
  });
}

Array updated(Call& call, std::string_view name) {
  const Out target = call.out(name);
  if (!target) call[name].refuse("a NumPy array or an nk.Array");
  return *target;
}

void bind_blas(const py::module_& scope) {
  define(
      scope,
      "gemm(a, b, /, *, alpha=1, beta=0, trans_a=False, trans_b=False, precision='full', out=None)",
      "out = alpha * op(a) @ op(b) + beta * out, where op transposes if asked.", [](Call& call) {
        const Array a = call.array("a");
        const Array b = call.array("b");
        const Blend blend = call.blend();
        const bool trans_a = call["trans_a"].flag();
        const bool trans_b = call["trans_b"].flag();
        const Precision precision = call["precision"].precision();
        const Out out = call.out();
        return call.compute(
            [&] { return blas::gemm(a, b, blend, trans_a, trans_b, out, precision); });
      });
  define(scope, "gemv(a, x, /, *, alpha=1, beta=0, trans=False, precision='full', out=None)",
         "out = alpha * op(a) @ x + beta * out, where op transposes if asked.", [](Call& call) {
           const Array a = call.array("a");
           const Array x = call.array("x");
           const Blend blend = call.blend();
           const bool trans = call["trans"].flag();
           const Precision precision = call["precision"].precision();
           const Out out = call.out();
           return call.compute([&] { return blas::gemv(a, x, blend, trans, out, precision); });
         });
  define(scope, "dot(x, y, /, *, out=None)", "sum(x * y), for arrays of one shape.",
         [](Call& call) {
           const Array x = call.array("x");
           const Array y = call.array("y");
           const Out out = call.out();
           return call.compute([&] { return blas::dot(x, y, out); });
         });
  define_summary(scope, "asum", "sum(abs(x)).", blas::asum);
  define_summary(scope, "nrm2", "sqrt(sum(x * x)), without overflow or underflow.", blas::nrm2);
  define_summary(scope, "max_idx", "The flat index of the first largest value.", blas::max_idx);
  define_summary(scope, "iamax", "The flat index of the first largest magnitude.", blas::iamax);

  define(scope, "axpy(alpha, x, y, /)", "y += alpha * x. Returns y.", [](Call& call) {
    const Value alpha = call.value("alpha");
    const Array x = call.array("x");
    const Array y = updated(call, "y");
    return call.compute([&] { return blas::axpy(alpha, x, y); });
  });
  define(scope, "scal(alpha, x, /)", "x *= alpha. Returns x.", [](Call& call) {
    const Value alpha = call.value("alpha");
    const Array x = updated(call, "x");
    return call.compute([&] { return blas::scal(alpha, x); });
  });
  define(scope, "copy(x, y, /)", "y[...] = x, for arrays of one shape. Returns y.", [](Call& call) {
    const Array x = call.array("x");
    const Array y = updated(call, "y");
    return call.compute([&] { return blas::copy(x, y); });
  });
}

}  // namespace

void bind_products(py::module_& module) {
  define(module, "matmul(a, b, /, *, precision='full', out=None)",
         "The matrix product, with NumPy's rules for vectors and batches.", [](Call& call) {
           const Array a = call.array("a");
           const Array b = call.array("b");
           const Precision precision = call["precision"].precision();
           const Out out = call.out();
           return call.compute([&] { return matmul(a, b, precision, out); });
         });
  define(module, "conjugated_dot(name, a, b, /, *, out=None)",
         "sum(conj(a) * b) along the last axis, as complex numbers.", [](Call& call) {
           const std::string op = py::str(call["name"].object);
           const Array a = call.array("a");
           const Array b = call.array("b");
           const Out out = call.out();
           return call.compute([&] { return conjugated_dot(op, a, b, out); });
         });
  define(module, "sum_of_products(factors, /, axis, dtype, *, out=None)",
         "The sum along axis of the product of the arrays, which broadcast.", [](Call& call) {
           const std::vector<Array> factors = call.arrays("factors");
           const Axes axes = call["axis"].axes();
           const DType dtype = call["dtype"].dtype();
           const Out out = call.out();
           return call.compute([&] { return sum_of_products(factors, axes, dtype, out); });
         });
  bind_blas(module.def_submodule("blas"));
}

}  // namespace nk::python
