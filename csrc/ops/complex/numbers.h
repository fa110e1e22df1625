#pragma once

#include "ops/lowering/expression.h"

// What the complex functions are written in. A program has no branches, so a special case is a
// `choose` among values that have all been computed.
namespace nk::complex_math {

// A float32 or float64 term. A number beside it becomes a constant of the program.
struct Real {
  Term term;

  Real like(double value) const { return {constant(term, value)}; }
  // The first for float32, the second for float64.
  double by_precision(double single, double full) const {
    return term.dtype() == DType::float32 ? single : full;
  }
};

struct Complex {
  Real re;
  Real im;
};

// Two operands of which at least one is a Real, and the other may be a number.
struct RealPair {
  RealPair(Real first, Real second) : a(first.term), b(second.term) {}
  RealPair(Real first, double second) : RealPair(first, first.like(second)) {}
  RealPair(double first, Real second) : RealPair(second.like(first), second) {}

  Term apply(ScalarOp op) const { return nk::apply(op, a, b); }

  Term a;
  Term b;
};

template <class A, class B>
concept RealOperands = std::constructible_from<RealPair, A, B>;

#define NK_BINARY(Result, name, op)              \
  template <class A, RealOperands<A> B>          \
  Result name(A a, B b) {                        \
    return {RealPair(a, b).apply(ScalarOp::op)}; \
  }
NK_BINARY(Real, operator+, add)
NK_BINARY(Real, operator-, subtract)
NK_BINARY(Real, operator*, multiply)
NK_BINARY(Real, operator/, divide)
NK_BINARY(Real, larger, maximum)
NK_BINARY(Real, smaller, minimum)
NK_BINARY(Real, hypot, hypot)
NK_BINARY(Real, atan2, atan2)
NK_BINARY(Real, copysign, copysign)
NK_BINARY(Term, operator==, equal)
NK_BINARY(Term, operator<, less)
NK_BINARY(Term, operator<=, less_equal)
NK_BINARY(Term, operator>, greater)
#undef NK_BINARY

#define NK_UNARY(Result, op) \
  inline Result op(Real x) { return {apply(ScalarOp::op, x.term)}; }
NK_UNARY(Real, abs)
NK_UNARY(Real, square)
NK_UNARY(Real, sqrt)
NK_UNARY(Real, exp)
NK_UNARY(Real, expm1)
NK_UNARY(Real, log)
NK_UNARY(Real, log1p)
NK_UNARY(Real, log2)
NK_UNARY(Real, sin)
NK_UNARY(Real, cos)
NK_UNARY(Real, atan)
NK_UNARY(Real, sinh)
NK_UNARY(Real, cosh)
NK_UNARY(Real, round)
NK_UNARY(Term, isnan)
NK_UNARY(Term, isinf)
NK_UNARY(Term, isfinite)
#undef NK_UNARY

inline Real operator-(Real x) { return {apply(ScalarOp::negative, x.term)}; }
inline Term operator!(Term condition) { return apply(ScalarOp::logical_not, condition); }

template <class A, RealOperands<A> B>
Real choose(Term condition, A if_true, B if_false) {
  const RealPair values(if_true, if_false);
  return {select(condition, values.a, values.b)};
}

inline Complex choose(Term condition, Complex if_true, Complex if_false) {
  return {choose(condition, if_true.re, if_false.re), choose(condition, if_true.im, if_false.im)};
}

}  // namespace nk::complex_math
