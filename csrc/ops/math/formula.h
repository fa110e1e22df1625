#pragma once

#include <string_view>

#include "ops/lowering/checks.h"
#include "ops/lowering/expression.h"

// For the elementwise functions of real numbers that are written in Terms.
namespace nk {

// The first float dtype that holds `x`.
inline DType float_dtype_of(std::string_view op, const Value& x) {
  check_real(op, x.dtype());
  return float_dtype(x.dtype());
}

// The same for two operands, of which a weak one takes the dtype of the other.
inline DType float_dtype_of(std::string_view op, const Value& x1, const Value& x2) {
  const DType each = promote(float_dtype_of(op, x1), float_dtype_of(op, x2));
  return x1.is_weak() || x2.is_weak() ? float_dtype(result_type({&x1, &x2})) : each;
}

// Runs a formula of floats, whose terms come in their compute dtype.
inline Array evaluate_formula(std::string_view op, Term (*formula)(Term), const Value& x,
                              const Out& out) {
  const DType dtype = float_dtype_of(op, x);
  Expression e(op);
  return e.evaluate(cast(formula(e.load(x, dtype)), dtype), out);
}

inline Array evaluate_formula(std::string_view op, Term (*formula)(Term, Term), const Value& x1,
                              const Value& x2, const Out& out) {
  const DType dtype = float_dtype_of(op, x1, x2);
  Expression e(op);
  const Term first = e.load(x1, dtype);
  return e.evaluate(cast(formula(first, e.load(x2, dtype)), dtype), out);
}

// With `const Literals c{x}`, c(0.5) is that constant in the dtype of x.
struct Literals {
  Term like;

  Term operator()(const Scalar& value) const { return constant(like, value); }
  // The first for float32, and the second for float64.
  Term operator()(double narrow, double wide) const {
    return constant(like, like.dtype() == DType::float32 ? narrow : wide);
  }
};

}  // namespace nk
