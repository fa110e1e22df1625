#include "ops/complex/functions.h"

#include <numbers>

#include "core/support/error.h"
#include "ops/complex/formulas.h"

namespace nk {
namespace complex_math {
namespace {

Complex parts_of(Term z) { return {{real(z)}, {imag(z)}}; }
Term joined_parts(Complex z) { return complex(z.re.term, z.im.term); }

// On both sides of a function that is odd in each part, this turns f(z) into f(iz) / i.
Complex mirrored(Complex z) { return {z.im, z.re}; }

Term has_nan(Complex z) { return isnan(z.re) | isnan(z.im); }

// By real parts, then by imaginary ones. `op` is less or less_equal. Any NaN makes it false.
Term precedes(Complex a, Complex b, ScalarOp op) {
  const Term are_numbers = !(isnan(a.im) | isnan(b.im));
  return ((a.re < b.re) & are_numbers) | ((a.re == b.re) & apply(op, a.im.term, b.im.term));
}

// Whether it was made from a real number.
bool is_real_by_origin(Complex z) {
  const Instruction& part = z.im.term.expression->instructions[z.im.term.id];
  return part.kind == Instruction::Kind::constant && part.bits == 0;
}

[[noreturn]] void refuse_complex(ScalarOp op, Complex z) {
  fail<TypeError>(op, ": is not defined for ", complex_dtype(z.re.term.dtype()),
                  "; apply it to x.real, x.imag or abs(x)");
}

Complex complex_valued(ScalarOp op, Complex z) {
  switch (op) {
    case ScalarOp::negative: return {-z.re, -z.im};
    case ScalarOp::sign: return sign(z);
    case ScalarOp::square: return multiply(z, z);
    case ScalarOp::reciprocal: return reciprocal(z);
    case ScalarOp::sqrt: return sqrt(z);
    case ScalarOp::exp: return exp(z);
    case ScalarOp::expm1: return expm1(z);
    case ScalarOp::log: return log(z);
    case ScalarOp::log1p: return log1p(z);
    case ScalarOp::log2: return log(z, op, std::numbers::log2e);
    case ScalarOp::log10: return log(z, op, std::numbers::log10e);
    case ScalarOp::sin: return mirrored(sinh(mirrored(z)));
    case ScalarOp::cos: return cosh({-z.im, z.re});
    case ScalarOp::tan: return mirrored(tanh(mirrored(z)));
    case ScalarOp::asin: return asin(z);
    case ScalarOp::acos: return acos(z);
    case ScalarOp::atan: return mirrored(atanh(mirrored(z)));
    case ScalarOp::sinh: return sinh(z);
    case ScalarOp::cosh: return cosh(z);
    case ScalarOp::tanh: return tanh(z);
    case ScalarOp::asinh: return mirrored(asin(mirrored(z)));
    case ScalarOp::acosh: return acosh(z);
    case ScalarOp::atanh: return atanh(z);
    case ScalarOp::round: return {round(z.re), round(z.im)};
    default: refuse_complex(op, z);
  }
}

Complex complex_valued(ScalarOp op, Complex a, Complex b) {
  switch (op) {
    case ScalarOp::add: return {a.re + b.re, a.im + b.im};
    case ScalarOp::subtract: return {a.re - b.re, a.im - b.im};
    case ScalarOp::multiply: return multiply(a, b);
    case ScalarOp::divide: return is_real_by_origin(b) ? divide(a, b.re) : divide(a, b);
    case ScalarOp::pow: return pow(a, b, std::nullopt);
    case ScalarOp::maximum: return choose(has_nan(a) | precedes(b, a, ScalarOp::less_equal), a, b);
    case ScalarOp::minimum: return choose(has_nan(a) | precedes(a, b, ScalarOp::less_equal), a, b);
    default: refuse_complex(op, a);
  }
}

Term unary(ScalarOp op, Complex z) {
  switch (op) {
    case ScalarOp::abs: return hypot(z.re, z.im).term;
    case ScalarOp::isnan: return has_nan(z);
    case ScalarOp::isinf: return isinf(z.re) | isinf(z.im);
    case ScalarOp::isfinite: return isfinite(z.re) & isfinite(z.im);
    default: return joined_parts(complex_valued(op, z));
  }
}

Term binary(ScalarOp op, Complex a, Complex b) {
  switch (op) {
    case ScalarOp::equal: return (a.re == b.re) & (a.im == b.im);
    case ScalarOp::not_equal: return !binary(ScalarOp::equal, a, b);
    case ScalarOp::less:
    case ScalarOp::less_equal: return precedes(a, b, op);
    case ScalarOp::greater: return precedes(b, a, ScalarOp::less);
    case ScalarOp::greater_equal: return precedes(b, a, ScalarOp::less_equal);
    default: return joined_parts(complex_valued(op, a, b));
  }
}

}  // namespace
}  // namespace complex_math

Term apply_to_complex(ScalarOp op, Term z) {
  return complex_math::unary(op, complex_math::parts_of(z));
}

Term apply_to_complex(ScalarOp op, Term z1, Term z2) {
  const complex_math::Complex first = complex_math::parts_of(z1);
  return complex_math::binary(op, first, complex_math::parts_of(z2));
}

Term complex_power(Term z, const Scalar& exponent) {
  const Term loaded = z.expression->load(exponent, z.dtype());
  // Looking at a complex argument's value would tie a trace to it, and seldom gain anything.
  if (exponent.is_symbolic() && is_complex(exponent.dtype()))
    return apply_to_complex(ScalarOp::pow, z, loaded);
  std::complex<double> known(exponent.real(), exponent.imag());
  if (z.dtype() == DType::complex64) known = std::complex<float>(known);
  using complex_math::parts_of;
  return complex_math::joined_parts(complex_math::pow(parts_of(z), parts_of(loaded), known));
}

Array complex_exp2(const Array& z) {
  Expression e("exp2");
  const Term value = e.load(z, complex_dtype(z.dtype()));
  return e.evaluate(complex_math::joined_parts(complex_math::exp2(complex_math::parts_of(value))));
}

Array from_parts(const Value& re, const Value& im, const Out& out) {
  const DType dtype = real_dtype(complex_dtype(result_type({&re, &im})));
  Expression e("complex");
  const Term first = e.load(re, dtype);
  return e.evaluate(complex(first, e.load(im, dtype)), out);
}

}  // namespace nk
