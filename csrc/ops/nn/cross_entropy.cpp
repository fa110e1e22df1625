#include "ops/nn/cross_entropy.h"

#include <limits>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/arrays/views.h"
#include "ops/lowering/checks.h"
#include "ops/lowering/reducer.h"
#include "ops/lowering/shapes.h"
#include "ops/math/softmax.h"

namespace nk::nn {
namespace {

// Gives the compute dtype.
DType check_arguments(std::string_view op, const Array& logits, const Array& labels) {
  const DType dtype = common_float_dtype(op, {&logits});
  check_same_device(op, logits.device(), labels.device());
  if (!is_integer(labels.dtype()))
    fail<TypeError>(op, ": labels must be integers, not ", labels.dtype());
  if (logits.ndim() < 2 || labels.shape() != spliced(logits.shape(), 1, {}, 1)) {
    fail<ValueError>(op, ": logits ", logits.shape(), " must be (N, C, ...), and labels ",
                     labels.shape(), " (N, ...)");
  }
  if (logits.shape()[1] == 0 || logits.shape()[1] > std::numeric_limits<std::int32_t>::max()) {
    fail<ValueError>(op, ": logits ", logits.shape(), " must have from 1 to 2^31 - 1 classes");
  }
  return compute_dtype(dtype);
}

}  // namespace

Array cross_entropy(const Array& logits, const Array& labels, LossReduction reduction,
                    const Out& out) {
  constexpr std::string_view kOp = "cross_entropy";
  const DType wide = check_arguments(kOp, logits, labels);
  const Array likelihoods = take_labelled(log_softmax(as_dtype(logits, wide), Dims{1}), labels);
  Expression e(kOp);
  const Term loss = apply(ScalarOp::negative, e.load(likelihoods));
  if (reduction == LossReduction::none) return e.evaluate(cast(loss, logits.dtype()), out);

  const ReduceOptions options{.out = out};
  const Reducer reducer(kOp, likelihoods, options);
  if (reduction == LossReduction::sum)
    return reducer.run(e, loss, Reduction::sum, {logits.dtype()}, 0);
  return reducer.run(e, loss, Reduction::sum, {logits.dtype(), reducer.count()},
                     std::numeric_limits<double>::quiet_NaN());
}

Array cross_entropy_backward(const Value& dloss, const Array& logits, const Array& labels,
                             LossReduction reduction, const Out& out) {
  constexpr std::string_view kOp = "cross_entropy_backward";
  const DType wide = check_arguments(kOp, logits, labels);
  Value weights = dloss;
  if (const Array* given = dloss.array(); given != nullptr && given->ndim() > 0) {
    const Dims expected = reduction == LossReduction::none ? labels.shape() : Dims{};
    if (given->shape() != expected) {
      fail<ValueError>(kOp, ": dloss has shape ", given->shape(), ", but the loss has ", expected);
    }
    weights = expand_dims(*given, {1});
  }

  // Looking each label up among the classes checks it, and narrows it to 32 bits.
  const Array classes = expand_dims(arange(0, logits.shape()[1], 1, DType::int32, logits.device()),
                                    other_axes({1}, logits.ndim()));
  const Array targets =
      expand_dims(take_labelled(broadcast_to(classes, logits.shape()), labels), {1});
  const Array probabilities = softmax(as_dtype(logits, wide), Dims{1});

  Expression e(kOp);
  const Term probability = e.load(probabilities);
  const Term target = e.load(targets);
  const Term excess = probability - cast(apply(ScalarOp::equal, target, e.load(classes)), wide);
  Term weight = e.load(weights, wide);
  if (reduction == LossReduction::mean) weight = weight / static_cast<double>(labels.size());
  return e.evaluate(cast(excess * weight, logits.dtype()), out);
}

}  // namespace nk::nn
