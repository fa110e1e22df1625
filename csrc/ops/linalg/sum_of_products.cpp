#include "ops/linalg/sum_of_products.h"

#include "core/operations/verifier.h"
#include "core/support/error.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"

namespace nk {

Array sum_of_products(std::span<const Array> factors, const Axes& axes, DType dtype,
                      const Out& out) {
  constexpr std::string_view kOp = "einsum";
  if (factors.empty() || factors.size() > Verifier::kMostInputs) {
    fail<ValueError>(kOp, ": a kernel multiplies from 1 to ", Verifier::kMostInputs,
                     " arrays, not ", factors.size());
  }
  Expression e(kOp);
  Dims shape = factors[0].shape();
  Term product = e.load(factors[0], dtype);
  for (const Array& x : factors.subspan(1)) {
    shape = broadcast_shapes(kOp, shape, x.shape());
    product = product * e.load(x, dtype);
  }
  if (axes && axes->empty()) return e.evaluate(cast(product, dtype), out);

  const Array whole = factors[0].view(shape, broadcast_strides(factors[0], shape));
  const ReduceOptions options{.axes = axes, .out = out};
  const Reduction reduction = dtype == DType::bool_ ? Reduction::max : Reduction::sum;
  return Reducer(kOp, whole, options).run(e, product, reduction, {dtype}, 0);
}

}  // namespace nk
