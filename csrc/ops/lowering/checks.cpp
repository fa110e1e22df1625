#include "ops/lowering/checks.h"

#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/live/live.h"
#include "ops/lowering/shapes.h"
#include "ops/math/reductions.h"

namespace nk {

DType common_float_dtype(std::string_view op, std::initializer_list<const Array*> arrays) {
  const Array& first = **arrays.begin();
  for (const Array* x : arrays) {
    if (x == nullptr) continue;
    check_same_device(op, first.device(), x->device());
    if (!is_float(x->dtype())) {
      fail<TypeError>(op, ": needs bfloat16, float16, float32 or float64, not ", x->dtype());
    }
    if (x->dtype() != first.dtype()) {
      fail<TypeError>(op, ": arrays of ", first.dtype(), " and ", x->dtype(),
                      " must share one dtype; cast one with astype()");
    }
  }
  return first.dtype();
}

void check_real(std::string_view op, DType dtype) {
  if (is_complex(dtype))
    fail<TypeError>(op, ": needs real numbers, not ", dtype, "; pass x.real or abs(x)");
}

void check_values(std::string_view op, std::string_view name, const Value& x, std::string_view rule,
                  Term (*is_valid)(Term)) {
  check_real(op, x.dtype());
  if (x.array() != nullptr && x.array()->is_traced()) {
    Expression e(op);
    const Array verdicts = e.evaluate(is_valid(e.load(x, promote(x.dtype(), DType::float32))));
    graph::Recorder::active()->require(all(verdicts), text(op, ": ", name, " must be ", rule));
    return;
  }
  const graph::Recorder::Pause pause;
  if (x.array() != nullptr) Live::settle(*x.array());
  const Live::Pause eagerly;
  // Checked on the host, in float64: such arguments are small, and the verdict is needed here.
  const Array values = x.array() != nullptr ? as_dtype(to_device(*x.array(), kCpu), DType::float64)
                                            : full({}, x, DType::float64);
  Expression e(op);
  const Array verdicts = e.evaluate(is_valid(e.load(values)));
  if (*all(verdicts).data<bool>()) return;
  const double value = *take(values, argmin(verdicts)).data<double>();
  fail<ValueError>(op, ": ", name, " must be ", rule, ", but ",
                   values.ndim() == 0 ? "is " : "holds ", value);
}

}  // namespace nk
