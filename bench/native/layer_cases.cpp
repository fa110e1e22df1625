// The cases of neural-network kernels, whose scalar loops are in layer_reference.cpp.

#include "case.h"
#include "core/support/text.h"
#include "layer_reference.h"
#include "ops/lowering/axis_views.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/convolution.h"
#include "ops/nn/cross_entropy.h"
#include "ops/nn/dropout.h"
#include "ops/nn/linear.h"
#include "ops/nn/pooling.h"
#include "reference.h"

namespace nk::bench {
namespace {

using reference::Layer;

Input images(const Dims& shape, bool channels_last) {
  return {.shape = shape, .channels_last = channels_last};
}

std::string label(const Layer& layer, bool channels_last) {
  const std::string data = text(channels_last ? " NHWC " : " NCHW ", layer.batch, "x",
                                layer.channels, "x", layer.side, "x", layer.side);
  return layer.kernel == 0 ? data
                           : text(data, " ", layer.kernel, "x", layer.kernel, "/", layer.stride);
}

std::vector<Case> convolutions(const Layer& layer, bool channels_last) {
  const Input x = images(layer.input(), channels_last);
  const Input w = images(layer.filter(), channels_last);
  const Input dy = images(layer.output(), channels_last);
  const nn::ConvOptions options{{{layer.stride, layer.stride}, {layer.padding(), layer.padding()}},
                                layer.groups};
  const std::int64_t products = element_count(dy.shape) * (element_count(w.shape) / layer.filters);
  const double flops = 2 * static_cast<double>(products);
  const auto named = [&](std::string_view pass) {
    return text(layer.groups == 1 ? "conv " : "depthwise ", pass, label(layer, channels_last));
  };
  return {
      {named("forward"),
       {x, w},
       [=](const Arrays& in) { return nn::conv2d(in[0], in[1], {}, options); },
       [=](const HostArrays& in) { return reference::convolution(layer, in[0], in[1]); },
       flops},
      {named("data"),
       {dy, w},
       [=](const Arrays& in) { return nn::conv2d_backward_data({in[0]}, in[1], x.shape, options); },
       [=](const HostArrays& in) {
         return reference::convolution_backward_data(layer, in[0], in[1]);
       },
       flops},
      {named("filter"),
       {dy, x},
       [=](const Arrays& in) {
         return nn::conv2d_backward_filter({in[0]}, in[1], w.shape, options);
       },
       [=](const HostArrays& in) {
         return reference::convolution_backward_filter(layer, in[0], in[1]);
       },
       flops},
  };
}

std::vector<Case> poolings(const Layer& layer, bool channels_last) {
  const Input x = images(layer.input(), channels_last);
  const Input dy = images(layer.output(), channels_last);
  const nn::PoolOptions options{{layer.kernel, layer.kernel},
                                Pair{layer.stride, layer.stride},
                                {layer.padding(), layer.padding()}};
  const std::string size = label(layer, channels_last);
  return {
      {"max pool" + size,
       {x},
       [=](const Arrays& in) { return nn::max_pool2d(in[0], options); },
       [=](const HostArrays& in) { return reference::max_pool(layer, in[0]); }},
      {"max pool backward" + size,
       {dy, x},
       [=](const Arrays& in) { return nn::max_pool2d_backward(in[0], in[1], options); },
       [=](const HostArrays& in) { return reference::max_pool_backward(layer, in[0], in[1]); }},
      {"avg pool" + size,
       {x},
       [=](const Arrays& in) { return nn::avg_pool2d(in[0], options); },
       [=](const HostArrays& in) { return reference::avg_pool(layer, in[0]); }},
      {"avg pool backward" + size,
       {dy},
       [=](const Arrays& in) { return nn::avg_pool2d_backward(in[0], x.shape, options); },
       [=](const HostArrays& in) { return reference::avg_pool_backward(layer, in[0]); }},
  };
}

Values dropped_quarter(const HostArrays& in) {
  const std::vector<std::uint32_t> words = reference::random_words(std::ssize(in[0]));
  Values y = in[0];
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = words[i] < 1U << 30 ? 0 : y[i] / 0.75;
  return y;
}

// Layers that keep the shape of their input, and sums over it.
std::vector<Case> unwindowed(const Layer& layer, bool channels_last) {
  const Input x = images(layer.input(), channels_last);
  const Input v{{layer.channels}, DType::float32, 0.5, 1};
  const std::string size = label(layer, channels_last);
  return {
      {"batch norm train" + size,
       {x, v, v},
       [](const Arrays& in) { return nn::batch_norm_train(in[0], in[1], in[2]).y; },
       [=](const HostArrays& in) { return reference::batch_norm(layer, in[0], in[1], in[2]); }},
      {"batch norm inference" + size,
       {x, v, v, v, v},
       [](const Arrays& in) { return nn::batch_norm_inference(in[0], in[1], in[2], in[3], in[4]); },
       [=](const HostArrays& in) {
         return reference::batch_norm(layer, in[0], in[1], in[2], in[3], in[4]);
       }},
      {"batch norm backward" + size,
       {x, x, v},
       [](const Arrays& in) { return nn::batch_norm_backward(in[0], in[1], in[2]).dx; },
       [=](const HostArrays& in) {
         return reference::batch_norm_backward(layer, in[0], in[1], in[2]);
       }},
      {"bias add" + size,
       {x, v},
       [](const Arrays& in) { return nn::add_bias(in[0], in[1], 1); },
       [=](const HostArrays& in) { return reference::add_bias(layer, in[0], in[1]); }},
      {"bias gradient" + size,
       {x},
       [](const Arrays& in) { return nn::conv2d_backward_bias({in[0]}); },
       [=](const HostArrays& in) { return reference::channel_sums(layer, in[0]); }},
      {"dropout" + size,
       {x},
       [](const Arrays& in) {
         Generator generator(0);
         return nn::dropout(in[0], 0.25, generator).y;
       },
       dropped_quarter},
      {"dropout backward" + size,
       {x},
       [](const Arrays& in) { return nn::dropout_backward(in[0], {{}, 0.25, in[0].shape()}); },
       dropped_quarter},
  };
}

std::vector<Case> linear_gradients(std::int64_t side) {
  const Input m{{side, side}};
  const auto open_units = [](const HostArrays& in) {
    Values dy = in[0];
    for (std::size_t i = 0; i < dy.size(); ++i) dy[i] = in[1][i] > 0 ? dy[i] : 0;
    return dy;
  };
  const auto gradient = [](const Arrays& in) {
    return nn::Gradient{in[0], Activation::relu, in[1]};
  };
  const std::string size = text(" relu ", side, "x", side);
  const double flops = 2 * static_cast<double>(side * side * side);
  return {
      {"linear backward input" + size,
       {m, m, m},
       [=](const Arrays& in) { return nn::linear_backward_input(gradient(in), in[2]); },
       [=](const HostArrays& in) {
         return reference::product(open_units(in), in[2], side, side, side);
       },
       flops},
      {"linear backward weight" + size,
       {m, m, m},
       [=](const Arrays& in) { return nn::linear_backward_weight(gradient(in), in[2]); },
       [=](const HostArrays& in) {
         return reference::product(reference::transposed(open_units(in), side, side), in[2], side,
                                   side, side);
       },
       flops},
      {"linear backward bias" + size,
       {m, m},
       [=](const Arrays& in) { return nn::linear_backward_bias(gradient(in)); },
       [=](const HostArrays& in) {
         return reference::along_axis(open_units(in), side, side, 0, reference::sum);
       }},
  };
}

std::vector<Case> cross_entropies(std::int64_t rows) {
  const std::vector<Input> inputs{{{rows, 1000}, DType::float32, -4, 4},
                                  {{rows}, DType::int64, 0, 1000}};
  const std::string size = text(" ", rows, "x1000");
  return {
      {"cross entropy" + size, inputs,
       [](const Arrays& in) { return nn::cross_entropy(in[0], in[1]); },
       [](const HostArrays& in) { return reference::cross_entropy(in[0], in[1]); }},
      {"cross entropy backward" + size, inputs,
       [](const Arrays& in) { return nn::cross_entropy_backward(1, in[0], in[1]); },
       [](const HostArrays& in) { return reference::cross_entropy_backward(in[0], in[1]); }},
  };
}

}  // namespace

std::vector<Case> layer_cases(const Sizes& sizes) {
  const std::int64_t batch = sizes.batch;
  const std::int64_t side = sizes.image;
  std::vector<Case> all;
  for (const bool channels_last : {false, true}) {
    // Layers of ResNet-18, and a depthwise one.
    for (const Layer& layer : std::initializer_list<Layer>{{batch, 3, 4 * side, 64, 7, 2},
                                                           {batch, 64, side, 64, 3},
                                                           {batch, 64, side, 128, 3, 2},
                                                           {batch, 64, side, 128, 1, 2},
                                                           {batch, 256, side / 4, 256, 3},
                                                           {batch, 144, side, 144, 3, 1, 144}}) {
      append(all, convolutions(layer, channels_last));
    }
    append(all, poolings({batch, 256, side, 256, 3, 2, 256}, channels_last));
    append(all, unwindowed({batch, 256, side}, channels_last));
  }
  append(all, linear_gradients(sizes.side));
  append(all, cross_entropies(sizes.rows));
  return all;
}

}  // namespace nk::bench
