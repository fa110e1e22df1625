#pragma once

#include <span>

#include "backends/gpu/view.h"

// The maps and reductions of attention_blocks.cpp. `real` is the compute dtype.
namespace nk::gpu {

// These begin with a score's inputs: the product of a query and a key, the masks and, if the
// attention is causal, the positions of the key and of the last key that the query sees.

// The largest score of each row, but at least the lowest finite number.
Reduce largest_score(const Attention& attention, std::span<const View> masks, DType real);
// exp(score - a), or exp(score - a - b), where a and b are the next inputs.
Map exponential_of_score(const Attention& attention, std::span<const View> masks, DType real,
                         int subtrahends);

// The sum of the inputs' products along the last axis.
Reduce sum_of_products(DType real, std::span<const DType> inputs);
// From the sum of weighted values and the sum of the weights, y.
Map weighted_mean(const Attention& attention, DType dtype);
// From the largest score and the sum of the weights, the two statistics.
Map attention_statistics(DType real);
// From a probability, the gradient at it and the row's sum of y * dy: the gradient at the product.
Map gradient_at_product(DType real);

}  // namespace nk::gpu
