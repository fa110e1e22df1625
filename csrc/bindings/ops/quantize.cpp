// numkern/_quantized.py wraps these, and holds the class Quantized.

#include "ops/math/quantize.h"

#include "bindings/calls/call.h"

namespace nk::python {

void bind_quantize(py::module_& module) {
  define(module, "quantize(x, scheme, axis, scale, zero_point, /)",
         "(values, scale, zero_point, axis)", [](Call& call) {
           const Array x = call.array("x");
           const QuantizeOptions options{
               call["scheme"].choice<Scheme>(
                   {{"affine", Scheme::affine}, {"symmetric", Scheme::symmetric}}),
               call["axis"].optional(&Argument::integer), call.optional_value("scale"),
               call.optional_value("zero_point")};
           const Quantized q = call.run([&] { return quantize(x, options); });
           return py::make_tuple(call.to_result(q.values, false), call.to_result(q.scale, true),
                                 call.to_result(q.zero_point, true),
                                 q.axis ? py::cast(*q.axis) : py::none());
         });
  define(module, "dequantize(values, scale, zero_point, axis, dtype, out, /)", "", [](Call& call) {
    const Quantized q{call.array("values"), call.array("scale"), call.array("zero_point"),
                      call["axis"].optional(&Argument::integer)};
    const DType dtype = call["dtype"].dtype();
    const Out out = call.out();
    return call.compute([&] { return dequantize(q, dtype, out); });
  });
}

}  // namespace nk::python
