#include "ops/nn/dropout.h"

#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/creation.h"
#include "ops/lowering/checks.h"
#include "ops/random/probability.h"

namespace nk::nn {
namespace {

Array apply_mask(std::string_view op, const Array& x, const DropoutState& state, const Out& out) {
  const double p = state.probability;
  Expression e(op);
  const Term word = e.random_words(state.stream, 1)[0];
  const Term kept = e.load(x, x.dtype()) * (p < 1 ? 1 / (1 - p) : 0);
  const Term dropped = is_success(word, p);
  return e.evaluate(cast(select(dropped, e.factor(0, x.dtype()), kept), x.dtype()), out);
}

}  // namespace

Dropped dropout(const Array& x, double probability, Generator& generator) {
  constexpr std::string_view kOp = "dropout";
  common_float_dtype(kOp, {&x});
  check_probability(kOp, probability);
  const Array y = empty_like(x);
  const DropoutState state{generator.advance(x.size(), 1), probability, x.shape(),
                           graph::Recorder::active_serial()};
  return {apply_mask(kOp, x, state, y), state};
}

Array dropout_backward(const Array& dy, const DropoutState& state, const Out& out) {
  constexpr std::string_view kOp = "dropout_backward";
  common_float_dtype(kOp, {&dy});
  if (state.trace != 0 && state.trace != graph::Recorder::active_serial()) {
    fail<TypeError>(kOp,
                    ": this state was made inside a compiled function, and is valid only there");
  }
  if (dy.shape() != state.shape) {
    fail<ValueError>(kOp, ": dy has shape ", dy.shape(), ", but the state is of shape ",
                     state.shape);
  }
  return apply_mask(kOp, dy, state, out);
}

}  // namespace nk::nn
