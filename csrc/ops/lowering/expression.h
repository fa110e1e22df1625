#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "core/array.h"
#include "core/operations/operation.h"
#include "ops/lowering/result.h"
#include "ops/value.h"

namespace nk {

// What follows a reduction: sum / divisor, then `function`, then a cast to `dtype`.
struct Finish {
  DType dtype;
  std::optional<double> divisor;
  std::optional<ScalarOp> function;
};

class Expression;

// A value in an expression. The operators below append to that expression, and take values of one
// dtype; a number takes the dtype of the term beside it.
struct Term {
  Expression* expression;
  ValueId id;

  DType dtype() const;
  operator ValueId() const { return id; }  // NOLINT(google-explicit-constructor)
};

Term apply(ScalarOp op, Term x);
Term apply(ScalarOp op, Term x1, Term x2);
Term apply(ScalarOp op, Term x1, const Scalar& x2);
Term cast(Term x, DType dtype);
Term select(Term condition, Term if_true, Term if_false);
Term bitcast(Term x, DType dtype);
Term real(Term x);
Term imag(Term x);
Term complex(Term real_part, Term imaginary_part);
// A number that is part of the program, in the dtype of `like`. Unlike a loaded one, it takes no
// run-time scalar, but each value makes a kernel of its own.
Term constant(Term like, const Scalar& value);

template <class T>
concept TermOperand = std::same_as<T, Term> || std::convertible_to<T, Scalar>;

Term operator+(Term a, TermOperand auto b) { return apply(ScalarOp::add, a, b); }
Term operator-(Term a, TermOperand auto b) { return apply(ScalarOp::subtract, a, b); }
Term operator*(Term a, TermOperand auto b) { return apply(ScalarOp::multiply, a, b); }
Term operator/(Term a, TermOperand auto b) { return apply(ScalarOp::divide, a, b); }
Term operator<(Term a, TermOperand auto b) { return apply(ScalarOp::less, a, b); }
Term operator<=(Term a, TermOperand auto b) { return apply(ScalarOp::less_equal, a, b); }
Term operator>(Term a, TermOperand auto b) { return apply(ScalarOp::greater, a, b); }
Term operator>=(Term a, TermOperand auto b) { return apply(ScalarOp::greater_equal, a, b); }
Term operator&(Term a, TermOperand auto b) { return apply(ScalarOp::bitwise_and, a, b); }
Term operator|(Term a, TermOperand auto b) { return apply(ScalarOp::bitwise_or, a, b); }

// A scalar program together with the arrays and scalars that it reads, which broadcast against each
// other. It runs once, as one kernel. The arrays must outlive it.
class Expression : public Program {
 public:
  // `op` names the operation in errors.
  explicit Expression(std::string_view op) : op_(op) {}

  // As it is stored.
  Term load(const Array& x);
  // Cast to `dtype`, then widened to its compute dtype. A weak integer must be in range.
  Term load(const Array& x, DType dtype);
  Term load(const Scalar& x, DType dtype);
  Term load(const Value& x, DType dtype);
  Term load(Array&&) = delete;
  Term load(Array&&, DType) = delete;
  // In the compute dtype of `dtype`, without being rounded to `dtype` first.
  Term factor(const Scalar& x, DType dtype);

  // The element's position in a one-dimensional result.
  Term position(DType dtype) { return {this, index(dtype)}; }
  // Makes the expression random, before anything is loaded: each element, in row-major order, owns
  // `count` words (1, 2 or 4) of the stream that starts at `state`.
  SmallVector<Term, 4> random_words(std::span<const graph::ScalarSource> state, std::uint8_t count);

  const SmallVector<const Array*, 4>& arrays() const { return arrays_; }

  // The value at each element, in the memory order of the first array of full shape.
  Array evaluate(ValueId value, const Out& out = {});
  // Two values. They share a kernel at once, or by fusion if operations are being recorded.
  std::pair<Array, Array> evaluate_both(ValueId first, ValueId second);
  // The value, broadcast into a writable `target` of the value's dtype.
  void store(ValueId value, const Array& target);
  // Reduces over `axes` (resolved, ascending, none empty) into a target that has the other axes and
  // overlaps no array read. With a `companion`, it is a pair of sums (see
  // core/operations/sum_pairs.h), whose first result goes there unfinished; a first value must
  // already be among the outputs.
  void reduce(ValueId value, Reduction reduction, const Dims& axes, const Finish& finish,
              const Array& target, const Array* companion = nullptr);

 private:
  Result describe(DType dtype, const Out& out) const;
  void run_map(ValueId value, const Array& target, const Array* companion = nullptr);

  std::string_view op_;
  SmallVector<const Array*, 4> arrays_;
  SmallVector<ValueId, 4> loads_;
  SmallVector<graph::ScalarSource, 4> scalars_;
  std::uint8_t random_word_count_ = 0;
};

}  // namespace nk
