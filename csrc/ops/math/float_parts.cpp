#include "ops/math/float_parts.h"

#include <limits>

#include "core/support/error.h"
#include "ops/math/formula.h"

namespace nk {
namespace {

Term bits_of_float(Term x) {
  return bitcast(x, x.dtype() == DType::float32 ? DType::uint32 : DType::uint64);
}

// The last place of `dtype`, in the bits of its compute dtype, which must have the same exponents.
std::uint64_t last_place(DType dtype) {
  return std::uint64_t{1} << (dtypes::row(compute_dtype(dtype)).digits - dtypes::row(dtype).digits);
}

// In integers, so that no device flushes a subnormal. Neither operand is NaN.
Term next_float(Term x, Term toward, DType dtype) {
  using enum ScalarOp;
  const Term from = bits_of_float(x);
  const Term to = bits_of_float(toward);
  const Literals c{from};
  const std::uint64_t top = std::uint64_t{1} << (8 * itemsize(x.dtype()) - 1);
  const Term shrinks = (from > to) | (apply(bitwise_xor, from, to) >= c(top));
  const Term step = c(last_place(dtype));
  const Term stepped = select(shrinks, from - step, select(from < to, from + step, from));
  const Term from_zero = apply(minimum, to, (to & c(top)) + step);
  return bitcast(select((from & c(top - 1)) > c(0), stepped, from_zero), x.dtype());
}

// The same for float16s held as float32. The result has still to be rounded to float16.
Term next_float16(Term x, Term toward) {
  using enum ScalarOp;
  const Literals c{x};
  // Infinity counts as the number after the largest.
  const Term size = apply(minimum, apply(abs, x), c(0x1p16));
  // From 5/8 to 5/4 of the last place, which rounds to one step on either side of a power of two.
  const Term step = apply(maximum, size * c(0x5p-13), c(0x1p-24));
  const Term side = select(size > c(0), x, toward);
  const Term next = apply(copysign, size, side) + apply(copysign, step, toward - x);
  return select(apply(equal, x, toward), toward, apply(copysign, next, side));
}

}  // namespace

std::pair<Array, Array> divmod(const Value& x1, const Value& x2) {
  const DType common = result_type({&x1, &x2});
  check_real("divmod", common);
  const DType dtype = common == DType::bool_ ? DType::int8 : common;
  Expression e("divmod");
  const Term a = e.load(x1, dtype);
  const Term b = e.load(x2, dtype);
  const Term quotient = cast(apply(ScalarOp::floor_divide, a, b), dtype);
  return e.evaluate_both(quotient, cast(apply(ScalarOp::remainder, a, b), dtype));
}

std::pair<Array, Array> modf(const Value& x) {
  using enum ScalarOp;
  const DType dtype = float_dtype_of("modf", x);
  Expression e("modf");
  const Term value = e.load(x, dtype);
  const Term whole = apply(trunc, value);
  const Term rest = select(apply(isinf, value), constant(value, 0), value - whole);
  const Term fraction = cast(apply(copysign, rest, value), dtype);
  return e.evaluate_both(fraction, cast(whole, dtype));
}

std::pair<Array, Array> frexp(const Value& x) {
  const DType dtype = float_dtype_of("frexp", x);
  Expression e("frexp");
  const Term value = e.load(x, dtype);
  const Term exponent = apply(ScalarOp::exponent_of, value);
  const Term mantissa =
      cast(apply(ScalarOp::ldexp, value, apply(ScalarOp::negative, exponent)), dtype);
  return e.evaluate_both(mantissa, cast(exponent, DType::int32));
}

Array ldexp(const Value& x, const Value& exponent, const Out& out) {
  if (promote(exponent.dtype(), DType::int64) != DType::int64) {
    fail<TypeError>("ldexp: the exponent must be an integer that int64 holds, not ",
                    exponent.dtype(), "; cast it");
  }
  // Beside a typed integer, NumPy gives a Python integer its narrowest loop.
  const bool is_narrowest =
      x.is_weak() && is_integer(x.dtype()) && !exponent.is_weak() && is_integer(exponent.dtype());
  const DType dtype = is_narrowest ? DType::float16 : float_dtype_of("ldexp", x);
  Expression e("ldexp");
  const Term value = e.load(x, dtype);
  const Term whole = e.load(exponent, exponent.is_weak() ? DType::int32 : exponent.dtype());
  return e.evaluate(cast(apply(ScalarOp::ldexp, value, cast(whole, value.dtype())), dtype), out);
}

Array nextafter(const Value& x, const Value& toward, const Out& out) {
  const DType dtype = float_dtype_of("nextafter", x, toward);
  Expression e("nextafter");
  const Term from = e.load(x, dtype);
  const Term to = e.load(toward, dtype);
  const Term next = dtype == DType::float16 ? next_float16(from, to) : next_float(from, to, dtype);
  const Term unless_nan = select(apply(ScalarOp::isnan, to), to, next);
  return e.evaluate(cast(select(apply(ScalarOp::isnan, from), from, unless_nan), dtype), out);
}

Array spacing(const Value& x, const Out& out) {
  const DType dtype = float_dtype_of("spacing", x);
  Expression e("spacing");
  const Term value = e.load(x, dtype);
  const Literals c{value};
  const Term zero = c(0);
  if (dtype == DType::float16) {
    // Here NumPy steps upward, and not away from zero.
    const Term next = cast(next_float16(value, c(std::numeric_limits<double>::infinity())), dtype);
    const Term gap = cast(next, value.dtype()) - value;
    return e.evaluate(cast(gap + value * zero, dtype), out);
  }
  // -0.0 counts as 0.0. What follows infinity is a NaN.
  const Term start = select(apply(ScalarOp::equal, value, zero), zero, value);
  const Term bits = bits_of_float(start);
  const Term next = bitcast(bits + constant(bits, last_place(dtype)), start.dtype());
  return e.evaluate(cast(next - start, dtype), out);
}

}  // namespace nk
