#include "ops/math/power_operator.h"

#include <optional>

#include "core/dtype_visit.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/fast_path.h"
#include "ops/math/elementwise.h"

namespace nk {
namespace {

struct Shortcut {
  ScalarOp op;
  DType dtype;
};

std::optional<Shortcut> find_shortcut(const Value& base, const Value& exponent) {
  if (base.array() == nullptr || exponent.scalar() == nullptr || is_complex(exponent.dtype()))
    return std::nullopt;
  const double power = exponent.scalar()->real();
  // `apply` squares the other dtypes itself.
  if (base.dtype() == DType::bool_ && power == 2 && exponent.is_weak() &&
      is_integer(exponent.dtype())) {
    return Shortcut{ScalarOp::square, DType::int8};
  }
  const DType dtype = result_type({&base, &exponent});
  if (is_complex(dtype)) {
    if (!exponent.is_weak()) return std::nullopt;
    if (power == 0.5) return Shortcut{ScalarOp::sqrt, dtype};
    if (!is_integer(exponent.dtype()) || (power != 2 && power != -1)) return std::nullopt;
    return Shortcut{power == 2 ? ScalarOp::square : ScalarOp::reciprocal, dtype};
  }
  // NumPy's operator looks only at Python's numbers. Its float32 and float64 loops look at any
  // scalar, but those of 16-bit floats do not.
  if (!is_float(dtype) || (is_narrow_float(dtype) && !exponent.is_weak())) return std::nullopt;
  if (power == 0.5) return Shortcut{ScalarOp::sqrt, dtype};
  if (power == -1) return Shortcut{ScalarOp::reciprocal, dtype};
  return std::nullopt;
}

}  // namespace

Array raise(const Value& base, const Value& exponent, const Out& out) {
  const std::optional<Shortcut> shortcut = find_shortcut(base, exponent);
  if (!shortcut) return apply(ScalarOp::pow, base, exponent, out);
  const Array* target = out ? &*out : nullptr;
  if (shortcut->dtype == base.dtype() && takes_fast_path(shortcut->op, base, base, target))
    return apply_fast_path(shortcut->op, base, base, target);
  Expression e("pow");
  return e.evaluate(cast(apply(shortcut->op, e.load(base, shortcut->dtype)), shortcut->dtype), out);
}

}  // namespace nk
