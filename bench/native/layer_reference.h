#pragma once

#include "case.h"

// Neural-network kernels and random words in plain scalar loops, on NCHW values.
namespace nk::bench::reference {

// A square window that moves over square images, with the padding (kernel - 1) / 2.
struct Layer {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t side;
  std::int64_t filters;
  std::int64_t kernel;
  std::int64_t stride = 1;
  std::int64_t groups = 1;

  std::int64_t padding() const { return (kernel - 1) / 2; }
  std::int64_t output_side() const { return (side + 2 * padding() - kernel) / stride + 1; }
  Dims input() const { return {batch, channels, side, side}; }
  Dims filter() const { return {filters, channels / groups, kernel, kernel}; }
  Dims output() const { return {batch, filters, output_side(), output_side()}; }
};

Values convolution(const Layer& layer, const Values& x, const Values& w);
Values convolution_backward_data(const Layer& layer, const Values& dy, const Values& w);
Values convolution_backward_filter(const Layer& layer, const Values& dy, const Values& x);

// A pooling's layer has one filter and one group for each channel.
Values max_pool(const Layer& layer, const Values& x);
Values max_pool_backward(const Layer& layer, const Values& dy, const Values& x);
Values avg_pool(const Layer& layer, const Values& x);
Values avg_pool_backward(const Layer& layer, const Values& dy);

// These take the shape of the layer's input.
Values channel_sums(const Layer& layer, const Values& x);
Values add_bias(const Layer& layer, const Values& x, const Values& bias);
Values batch_norm(const Layer& layer, const Values& x, const Values& scale, const Values& bias);
Values batch_norm(const Layer& layer, const Values& x, const Values& scale, const Values& bias,
                  const Values& mean, const Values& variance);
Values batch_norm_backward(const Layer& layer, const Values& dy, const Values& x,
                           const Values& scale);

// The mean over the rows, and its gradient.
Values cross_entropy(const Values& logits, const Values& labels);
Values cross_entropy_backward(const Values& logits, const Values& labels);

// The start of seed 0's stream.
std::vector<std::uint32_t> random_words(std::int64_t count);

}  // namespace nk::bench::reference
