#include "ops/lowering/expression.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/complex/functions.h"
#include "ops/lowering/launch.h"
#include "ops/lowering/numpy_order.h"
#include "ops/lowering/shapes.h"

namespace nk {

bool& follows_numpy_order() {
  thread_local bool follows = false;
  return follows;
}

DType Term::dtype() const { return expression->dtype_of(id); }

Term apply(ScalarOp op, Term x) {
  if (is_complex(x.dtype())) return apply_to_complex(op, x);
  return {x.expression, x.expression->apply(op, x)};
}

Term apply(ScalarOp op, Term x1, Term x2) {
  if (is_complex(x1.dtype())) return apply_to_complex(op, x1, x2);
  return {x1.expression, x1.expression->apply(op, x1, x2)};
}

Term apply(ScalarOp op, Term x1, const Scalar& x2) {
  return apply(op, x1, cast(x1.expression->load(x2, x1.dtype()), x1.dtype()));
}

Term cast(Term x, DType dtype) { return {x.expression, x.expression->cast(x, dtype)}; }

Term select(Term condition, Term if_true, Term if_false) {
  return {condition.expression, condition.expression->select(condition, if_true, if_false)};
}

Term bitcast(Term x, DType dtype) { return {x.expression, x.expression->bitcast(x, dtype)}; }

Term real(Term x) { return {x.expression, x.expression->real(x)}; }

Term imag(Term x) { return {x.expression, x.expression->imag(x)}; }

Term complex(Term real_part, Term imaginary_part) {
  return {real_part.expression, real_part.expression->complex(real_part, imaginary_part)};
}

Term constant(Term like, const Scalar& value) {
  const DType dtype = like.dtype();
  return cast({like.expression, like.expression->constant(value.bits(dtype), compute_dtype(dtype))},
              dtype);
}

Term Expression::load(const Array& x) {
  const auto* known = std::ranges::find(arrays_, &x);
  if (known != arrays_.end()) return {this, loads_[known - arrays_.begin()]};
  arrays_.push_back(&x);
  return {this, loads_.emplace_back(input(arrays_.size() - 1, x.dtype()))};
}

Term Expression::load(const Array& x, DType dtype) {
  const ValueId stored = load(x);
  const bool keeps_value = promote(x.dtype(), dtype) == dtype;
  return {this, cast(keeps_value ? stored : cast(stored, dtype), compute_dtype(dtype))};
}

Term Expression::load(const Scalar& x, DType dtype) {
  if (is_complex(x.dtype()) && dtype != DType::bool_) {
    if (!is_complex(dtype)) {
      fail<TypeError>(op_, ": the complex number ", x, " cannot become ", dtype,
                      "; pass its real part, or use a complex array");
    }
    const Term first = load(x.real_part(), real_dtype(dtype));
    return {this, complex(first, load(x.imag_part(), real_dtype(dtype)))};
  }
  if (is_complex(dtype)) return {this, cast(load(x, real_dtype(dtype)), dtype)};
  if (x.is_weak() && is_integer(x.dtype()) && is_integer(dtype) && x.side_of_range(dtype) != 0) {
    fail<OverflowError>(op_, ": the integer ", x, " is out of range for ", dtype);
  }
  scalars_.push_back(x.source(dtype));
  return {this, scalar(scalars_.size() - 1, compute_dtype(dtype))};
}

Term Expression::load(const Value& x, DType dtype) {
  return x.array() != nullptr ? load(*x.array(), dtype) : load(*x.scalar(), dtype);
}

Term Expression::factor(const Scalar& x, DType dtype) { return load(x, compute_dtype(dtype)); }

SmallVector<Term, 4> Expression::random_words(std::span<const graph::ScalarSource> state,
                                              std::uint8_t count) {
  scalars_.append(state.begin(), state.end());
  random_word_count_ = count;
  SmallVector<Term, 4> words;
  for (std::size_t word = 0; word < count; ++word)
    words.push_back({this, input(word, DType::uint32)});
  return words;
}

Result Expression::describe(DType dtype, const Out& out) const {
  if (arrays_.empty()) return {op_, out ? out->device() : kCpu, dtype};
  Result result{op_, arrays_[0]->device(), dtype, arrays_[0]->shape()};
  for (const Array* x : arrays_) {
    check_same_device(op_, result.device, x->device());
    if (x->shape() != result.shape) result.shape = broadcast_shapes(op_, result.shape, x->shape());
  }
  if (out || result.shape.size() < 2) return result;

  // A bias of shape (1, C, 1, 1) has every axis, but says less than the data that it is added to.
  const auto* leader = std::ranges::find(arrays_, result.shape, &Array::shape);
  if (leader == arrays_.end()) {
    leader = std::ranges::find(arrays_, result.shape.size(), &Array::ndim);
  }
  result.order = (*leader)->memory_order();
  const auto is_row_major = [&](const Array* x) {
    return x->shape() == result.shape && x->strides() == contiguous_strides(result.shape);
  };
  if (!std::ranges::is_sorted(result.order) && follows_numpy_order() &&
      std::ranges::any_of(arrays_, is_row_major))
    result.order.clear();
  return result;
}

Array Expression::evaluate(ValueId value, const Out& out) {
  const Result result = describe(dtype_of(value), out);
  if (out) {
    result.check_out(*out);
    store(cast(value, out->dtype()), *out);
    return *out;
  }
  Array fresh = result.allocate();
  run_map(value, fresh);
  return fresh;
}

std::pair<Array, Array> Expression::evaluate_both(ValueId first, ValueId second) {
  if (graph::Recorder::active() != nullptr || Live::active() != nullptr) {
    const auto alone = [this](ValueId value) {
      Expression part = *this;
      part.outputs.push_back(value);
      part.drop_unused();
      const ValueId renumbered = part.outputs[0];
      part.outputs.clear();
      return part.evaluate(renumbered);
    };
    return {alone(first), alone(second)};
  }
  std::pair results{describe(dtype_of(first), {}).allocate(),
                    describe(dtype_of(second), {}).allocate()};
  outputs.push_back(first);
  run_map(second, results.second, &results.first);
  return results;
}

void Expression::store(ValueId value, const Array& target) {
  const auto is_in_the_way = [&](const Array* x) {
    return may_overlap(*x, target) && !is_same_view(*x, target);
  };
  if (std::ranges::none_of(arrays_, is_in_the_way) && !(target.device().is_cpu() && may_fault())) {
    run_map(value, target);
    return;
  }
  const Array fresh =
      Result{op_, target.device(), target.dtype(), target.shape(), target.memory_order()}
          .allocate();
  run_map(value, fresh);
  assign(target, fresh);
}

void Expression::run_map(ValueId value, const Array& target, const Array* companion) {
  outputs.push_back(value);
  if (has(Instruction::Kind::complex)) drop_unused();
  // The words are the first instructions, and only now is it known how many operands go before
  // them.
  for (std::size_t word = 0; word < random_word_count_; ++word)
    instructions[word].args[0] += arrays_.size();
  Program& program = *this;
  Launch launch = random_word_count_ == 0 ? Launch(Map{std::move(program)})
                                          : Launch(Random{std::move(program), random_word_count_,
                                                          contiguous_strides(target.shape())});
  if (companion != nullptr) launch.output(*companion);
  launch.output(target);
  for (const Array* x : arrays_) launch.input(*x, target.shape());
  for (const graph::ScalarSource& source : scalars_) launch.scalar(source);
  launch.run();
}

void Expression::reduce(ValueId value, Reduction reduction, const Dims& axes, const Finish& finish,
                        const Array& target, const Array* companion) {
  outputs.push_back(value);
  Program last;
  if (companion != nullptr) last.outputs.push_back(last.input(0, dtype_of(value)));
  if (!gives_position(reduction)) {
    ValueId total = last.input(last.outputs.size(), dtype_of(value));
    if (finish.divisor) {
      // A mean that was asked for in an integer dtype wraps its sum, then truncates the quotient.
      if (!is_float(real_dtype(finish.dtype)))
        total = last.cast(last.cast(total, finish.dtype), DType::float64);
      const DType dtype = real_dtype(last.dtype_of(total));
      scalars_.push_back(Scalar(*finish.divisor).source(dtype));
      const ValueId divisor = last.scalar(scalars_.size() - 1, dtype);
      const ValueId first = last.apply(ScalarOp::divide, last.real(total), divisor);
      total = is_complex(finish.dtype)
                  ? last.complex(first, last.apply(ScalarOp::divide, last.imag(total), divisor))
                  : first;
    }
    if (finish.function) total = last.apply(*finish.function, total);
    last.outputs.push_back(last.cast(total, finish.dtype));
  }

  const Dims shape = describe(finish.dtype, target).shape;
  const Dims order = joined(other_axes(axes, shape.size()), axes);
  if (has(Instruction::Kind::complex)) drop_unused();
  Launch launch(Reduce{reduction, std::move(static_cast<Program&>(*this)), std::move(last)});
  if (companion != nullptr) launch.output(*companion);
  launch.output(target);
  for (const Array* x : arrays_)
    launch.input(*x, nk::select(shape, order), nk::select(broadcast_strides(*x, shape), order));
  for (const graph::ScalarSource& source : scalars_) launch.scalar(source);
  launch.run();
}

}  // namespace nk
