#include "ops/math/elementwise.h"

#include <cmath>

#include "core/support/error.h"
#include "ops/complex/functions.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/fast_path.h"

namespace nk {
namespace {

// The dtype to which `op` brings operands whose common dtype is `common`.
DType operand_dtype(ScalarOp op, DType common) {
  if (is_complex(common) && info(op).rule != TypeRule::logical) return common;
  const bool is_bool = common == DType::bool_;
  switch (info(op).rule) {
    case TypeRule::arithmetic: return is_bool ? DType::int8 : common;
    case TypeRule::signed_arithmetic:
      if (is_bool) fail<TypeError>(op, ": bool is not supported; use a logical operation or cast");
      return common;
    case TypeRule::floating: return float_dtype(common);
    case TypeRule::division: return is_float(common) ? common : DType::float64;
    case TypeRule::rounding: return is_bool && op == ScalarOp::round ? DType::float16 : common;
    case TypeRule::classification:
      return is_float(common) || op == ScalarOp::signbit ? common : DType::bool_;
    case TypeRule::logical: return DType::bool_;
    case TypeRule::bitwise:
      if (is_float(common)) fail<TypeError>(op, ": needs integers or bool, not ", common);
      return is_bool && (op == ScalarOp::shift_left || op == ScalarOp::shift_right) ? DType::int8
                                                                                    : common;
    case TypeRule::unsigned_only:
      if (!computes_in(op, common)) fail<TypeError>(op, ": needs uint32 or uint64, not ", common);
      return common;
    default: return common;
  }
}

DType operand_dtype(ScalarOp op, const Value& x1, const Value& x2) {
  const DType common = result_type({&x1, &x2});
  // NumPy takes the first float that holds each operand: int8 and uint8 give float16, not float32.
  if (info(op).rule == TypeRule::floating && !is_float(real_dtype(common)) && !x1.is_weak() &&
      !x2.is_weak()) {
    return promote(float_dtype(x1.dtype()), float_dtype(x2.dtype()));
  }
  return operand_dtype(op, common);
}

// For a weak integer beside integers of `dtype`: -1 below their range, 1 above it, else 0.
int side_of_range(const Value& x, DType dtype) {
  return x.is_weak() && is_integer(x.dtype()) && is_integer(dtype)
             ? x.scalar()->side_of_range(dtype)
             : 0;
}

// A scalar passes through a narrow integer dtype, which changes nothing, but shows a back end that
// it may compare in that width.
Term load_for_comparing(Expression& e, const Value& x, DType dtype) {
  const Term value = e.load(x, dtype);
  return x.scalar() != nullptr && is_integer(dtype) ? cast(cast(value, dtype), value.dtype())
                                                    : value;
}

bool holds_for_sign(ScalarOp comparison, int sign_of_difference) {
  switch (comparison) {
    case ScalarOp::equal: return sign_of_difference == 0;
    case ScalarOp::not_equal: return sign_of_difference != 0;
    case ScalarOp::less: return sign_of_difference < 0;
    case ScalarOp::less_equal: return sign_of_difference <= 0;
    case ScalarOp::greater: return sign_of_difference > 0;
    default: return sign_of_difference >= 0;
  }
}

// Signed integers against uint64, whose common dtype (float64) would round them.
Term compare_across_signs(Expression& e, ScalarOp op, const Value& x1, const Value& x2) {
  const bool first_is_signed = is_signed(x1.dtype());
  const Term a = e.load(x1, first_is_signed ? DType::int64 : DType::uint64);
  const Term b = e.load(x2, first_is_signed ? DType::uint64 : DType::int64);
  const Term negative = (first_is_signed ? a : b) < e.factor(0, DType::int64);
  const Term if_negative = e.factor(holds_for_sign(op, first_is_signed ? -1 : 1), DType::bool_);
  return select(negative, if_negative, apply(op, cast(a, DType::uint64), cast(b, DType::uint64)));
}

// Exact for all integers, as NumPy's comparisons are.
Term compare(Expression& e, ScalarOp op, const Value& x1, const Value& x2) {
  const DType dtype = result_type({&x1, &x2});
  if (is_float(dtype) && is_integer(x1.dtype()) && is_integer(x2.dtype())) {
    return compare_across_signs(e, op, x1, x2);
  }
  const int first_side = side_of_range(x1, dtype);
  if (const int sign = first_side - side_of_range(x2, dtype); sign != 0) {
    // The answer is one constant, but takes its shape and device from the other operand.
    const Term other = e.load(first_side == 0 ? x1 : x2, dtype);
    return apply(holds_for_sign(op, sign) ? ScalarOp::equal : ScalarOp::not_equal, other, other);
  }
  const Term first = load_for_comparing(e, x1, dtype);
  return apply(op, first, load_for_comparing(e, x2, dtype));
}

template <class T>
const T* pointer(const std::optional<T>& x) {
  return x ? &*x : nullptr;
}

// The maximum or the minimum, but of a NaN and a number, the number.
Array preferred(std::string_view op, ScalarOp extreme, const Value& x1, const Value& x2,
                const Out& out) {
  const DType dtype = result_type({&x1, &x2});
  Expression e(op);
  const Term a = e.load(x1, dtype);
  const Term b = e.load(x2, dtype);
  const Term a_is_nan = apply(ScalarOp::not_equal, a, a);
  const Term unless_b_is_nan = select(a_is_nan, b, apply(extreme, a, b));
  const Term value = select(apply(ScalarOp::not_equal, b, b), a, unless_b_is_nan);
  return e.evaluate(cast(value, dtype), out);
}

}  // namespace

template <std::same_as<Out> Target>
Array apply(ScalarOp op, const Value& x, const Target& out) {
  if (info(op).arity != 1) fail<TypeError>(op, ": takes two operands");
  if (takes_fast_path(op, x, x, pointer(out))) return apply_fast_path(op, x, x, pointer(out));
  const DType dtype = operand_dtype(op, x.dtype());
  Expression e(info(op).name);
  Term value = e.load(x, dtype);
  if (is_complex(dtype)) return e.evaluate(apply(op, value), out);
  if (info(op).rule == TypeRule::classification && !is_float(dtype)) {
    value = cast(value, DType::float32);
  }
  if (info(op).rule != TypeRule::rounding || is_float(dtype)) value = apply(op, value);
  return e.evaluate(gives_bool(op) ? value : cast(value, dtype), out);
}

template Array apply(ScalarOp, const Value&, const Out&);

Array apply(ScalarOp op, const Value& x) { return apply(op, x, Out()); }

Array apply(ScalarOp op, const Value& x1, const Value& x2, const Out& out) {
  if (info(op).arity != 2) fail<TypeError>(op, ": takes one operand");
  if (takes_fast_path(op, x1, x2, pointer(out))) return apply_fast_path(op, x1, x2, pointer(out));
  Expression e(info(op).name);
  if (info(op).rule == TypeRule::comparison) return e.evaluate(compare(e, op, x1, x2), out);

  const DType dtype = operand_dtype(op, x1, x2);
  const Term first = e.load(x1, dtype);
  if (op == ScalarOp::pow && x2.scalar() != nullptr) {
    if (is_complex(dtype)) return e.evaluate(complex_power(first, *x2.scalar()), out);
    const double exponent = x2.scalar()->real();
    if (exponent == 2 && dtype == x1.dtype() &&
        takes_fast_path(ScalarOp::square, x1, x1, pointer(out)))
      return apply_fast_path(ScalarOp::square, x1, x1, pointer(out));
    if (exponent == 2) return e.evaluate(cast(apply(ScalarOp::square, first), dtype), out);
    if (exponent < 0 && is_signed(dtype)) {
      fail<ValueError>("pow: an integer cannot be raised to the negative power ", *x2.scalar(),
                       "; cast the base to a float first");
    }
  }
  const bool compares = op == ScalarOp::maximum || op == ScalarOp::minimum;
  const Term second = compares ? load_for_comparing(e, x2, dtype) : e.load(x2, dtype);
  return e.evaluate(cast(apply(op, first, second), dtype), out);
}

Array log(const Value& x, double base, const Out& out) {
  if (!std::isfinite(base) || base <= 0 || base == 1) {
    fail<ValueError>("log: base ", base, " must be finite, positive and not 1");
  }
  if (base == 2) return apply(ScalarOp::log2, x, out);
  if (base == 10) return apply(ScalarOp::log10, x, out);
  const DType dtype = operand_dtype(ScalarOp::log, x.dtype());
  Expression e("log");
  const Term natural = apply(ScalarOp::log, e.load(x, dtype));
  const Term divisor = e.factor(std::log(base), real_dtype(dtype));
  const Term first = real(natural) / divisor;
  return e.evaluate(
      is_complex(dtype) ? complex(first, imag(natural) / divisor) : cast(first, dtype), out);
}

Array conj(const Value& x, const Out& out) {
  const DType dtype = x.dtype();
  Expression e("conj");
  const Term value = e.load(x, dtype);
  if (!is_complex(dtype)) return e.evaluate(cast(value, dtype), out);
  const Term first = real(value);
  return e.evaluate(complex(first, apply(ScalarOp::negative, imag(value))), out);
}

Array fmax(const Value& x1, const Value& x2, const Out& out) {
  return preferred("fmax", ScalarOp::maximum, x1, x2, out);
}

Array fmin(const Value& x1, const Value& x2, const Out& out) {
  return preferred("fmin", ScalarOp::minimum, x1, x2, out);
}

Array where(const Value& condition, const Value& x1, const Value& x2, const Out& out) {
  const DType dtype = result_type({&x1, &x2});
  Expression e("where");
  const Term chooser = e.load(condition, DType::bool_);
  const Term first = e.load(x1, dtype);
  return e.evaluate(cast(select(chooser, first, e.load(x2, dtype)), dtype), out);
}

Array clip(const Value& x, const Bound& min, const Bound& max, const Out& out) {
  const DType dtype = result_type({&x, pointer(min), pointer(max)});
  Expression e("clip");
  Term value = e.load(x, dtype);
  // A bound beyond the dtype's range on its own side clips nothing.
  if (min && side_of_range(*min, dtype) >= 0) {
    value = apply(ScalarOp::maximum, value, load_for_comparing(e, *min, dtype));
  }
  if (max && side_of_range(*max, dtype) <= 0) {
    value = apply(ScalarOp::minimum, value, load_for_comparing(e, *max, dtype));
  }
  return e.evaluate(cast(value, dtype), out);
}

Array relu(const Array& x, const Scalar& negative_slope, const Out& out) {
  const DType dtype = x.dtype();
  check_real("relu", dtype);
  check_factor("relu", "negative_slope", negative_slope, dtype);
  Expression e("relu");
  const Term value = e.load(x, dtype);
  const Term zero = e.factor(0, dtype);
  // Not a product with a slope of 0, which would turn -inf into NaN.
  if (negative_slope.real() == 0) {
    return e.evaluate(cast(apply(ScalarOp::maximum, value, zero), dtype), out);
  }
  const Term sloped = value * e.factor(negative_slope, dtype);
  const Term positive = value > zero;
  return e.evaluate(cast(select(positive, value, sloped), dtype), out);
}

Array relu_mask(const Array& x, const Scalar& negative_slope, const Out& out) {
  const DType dtype = x.dtype();
  check_real("relu_mask", dtype);
  check_factor("relu_mask", "negative_slope", negative_slope, dtype);
  Expression e("relu_mask");
  const Term value = e.load(x, dtype);
  const Term positive = value > e.factor(0, dtype);
  const Term one = e.factor(1, dtype);
  return e.evaluate(cast(select(positive, one, e.load(negative_slope, dtype)), dtype), out);
}

Array clip_mask(const Array& x, const Bound& min, const Bound& max, const Out& out) {
  const Value data = x;
  Expression e("clip_mask");
  const Term above = compare(e, ScalarOp::greater_equal, data, min ? *min : data);
  const Term below = compare(e, ScalarOp::less_equal, data, max ? *max : data);
  return e.evaluate(cast(apply(ScalarOp::logical_and, above, below), x.dtype()), out);
}

}  // namespace nk
