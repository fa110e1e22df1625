#pragma once

#include "core/array.h"
#include "ops/value.h"

// Logits are (N, C, ...), and labels (N, ...) integers in [0, C).

namespace nk::nn {

enum class LossReduction : std::uint8_t { mean, sum, none };

Array cross_entropy(const Array& logits, const Array& labels,
                    LossReduction reduction = LossReduction::mean, const Out& out = {});

// `dloss` is a scalar, or has the shape of the loss.
Array cross_entropy_backward(const Value& dloss, const Array& logits, const Array& labels,
                             LossReduction reduction = LossReduction::mean, const Out& out = {});

}  // namespace nk::nn
