#include "ops/math/reductions.h"

#include "bindings/calls/call.h"
#include "core/support/text.h"
#include "ops/math/softmax.h"

namespace nk::python {
namespace {

// `extra` converts the parameters in `spelling`.
template <class Reduce, class... Extra>
void define_reduction(py::module_& module, std::string_view name, std::string_view doc,
                      Reduce reduce, std::string_view spelling = "", Extra... extra) {
  const Body body = [=](Call& call) {
    const Array x = call.array("x");
    const ReduceOptions options{call["axis"].axes(), call["keepdims"].flag(), call.out()};
    return [&](const auto&... values) {
      return call.compute([&] { return reduce(x, options, values...); });
    }(extra(call)...);
  };
  define(module, text(name, "(x, /, axis=None, *, ", spelling, "keepdims=False, out=None)"), doc,
         body);
}

void bind_softmax(py::module_& module) {
  define(module, "softmax(x, /, axis=-1, *, alpha=1, beta=0, out=None)",
         "out = alpha * exp(x) / sum(exp(x), axis) + beta * out, without overflow.",
         [](Call& call) {
           const Array x = call.array("x");
           const Axes axes = call["axis"].axes();
           const Blend blend = call.blend();
           const Out out = call.out();
           return call.compute([&] { return softmax(x, axes, blend, out); });
         });
  define(module, "log_softmax(x, /, axis=-1, *, out=None)", "x - logsumexp(x, axis).",
         [](Call& call) {
           const Array x = call.array("x");
           const Axes axes = call["axis"].axes();
           const Out out = call.out();
           return call.compute([&] { return log_softmax(x, axes, out); });
         });
  define(module, "softmax_backward(dy, y, /, axis=-1, *, out=None)",
         "The gradient at softmax's input, from its output y and the gradient dy there.",
         [](Call& call) {
           const Array dy = call.array("dy");
           const Array y = call.array("y");
           const Axes axes = call["axis"].axes();
           const Out out = call.out();
           return call.compute([&] { return softmax_backward(dy, y, axes, out); });
         });
}

}  // namespace

void bind_reductions(py::module_& module) {
  const auto dtype = [](const Call& call) { return call["dtype"].optional(&Argument::dtype); };
  define_reduction(module, "sum", "The sum along axis.", sum, "dtype=None, ", dtype);
  define_reduction(module, "prod", "The product along axis.", prod, "dtype=None, ", dtype);
  define_reduction(module, "mean", "The mean along axis.", mean, "dtype=None, ", dtype);

  const auto correction = [](const Call& call) {
    return call["correction"].optional(&Argument::real).value_or(0);
  };
  define_reduction(module, "var", "The variance along axis, over the count less correction.",
                   variance, "correction=0, ", correction);
  define_reduction(module, "std", "The square root of var().", standard_deviation, "correction=0, ",
                   correction);

  define_reduction(module, "max", "The largest value along axis; NaN if there is one.", max);
  define_reduction(module, "min", "The smallest value along axis; NaN if there is one.", min);
  define_reduction(module, "argmax", "Where the first NaN is, else the first largest value.",
                   argmax);
  define_reduction(module, "argmin", "Where the first NaN is, else the first smallest value.",
                   argmin);
  define_reduction(module, "any", "Whether any value along axis is non-zero.", any);
  define_reduction(module, "all", "Whether all values along axis are non-zero.", all);
  define_reduction(module, "logsumexp", "log(sum(exp(x), axis)), without overflow.", logsumexp);
  bind_softmax(module);
}

}  // namespace nk::python
