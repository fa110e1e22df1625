#include "bindings/calls/call.h"
#include "core/support/error.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/convolution.h"
#include "ops/nn/cross_entropy.h"
#include "ops/nn/layer_norm.h"
#include "ops/nn/linear.h"
#include "ops/nn/pooling.h"
#include "ops/nn/quantized_linear.h"

namespace nk::python {
namespace {

Pair pair_of(const Argument& argument) {
  const Dims values = argument.dims();
  if (values.empty() || values.size() > 2) {
    fail<ValueError>(argument.op, ": ", argument.name, " must be an integer or a pair, not ",
                     values);
  }
  return {values.front(), values.back()};
}

Activation activation_of(const Call& call) {
  if (call["activation"].is_none()) return Activation::none;
  return call["activation"].choice<Activation>(
      {{"relu", Activation::relu}, {"sigmoid", Activation::sigmoid}});
}

nn::Gradient gradient_of(Call& call) {
  return {call.array("dy"), activation_of(call), call.optional_array("y")};
}

void define_bias_gradient(py::handle scope, std::string_view layer,
                          Array (*function)(const nn::Gradient&, const Blend&, const Out&)) {
  define(
      scope,
      text(layer, "_backward_bias(dy, /, *, y=None, activation=None, alpha=1, beta=0, out=None)"),
      text("out = alpha * (the gradient at ", layer, "'s bias) + beta * out."),
      [function](Call& call) {
        const nn::Gradient gradient = gradient_of(call);
        const Blend blend = call.blend();
        const Out out = call.out();
        return call.compute([&] { return function(gradient, blend, out); });
      });
}

void bind_linear(py::handle scope) {
  define(scope, "linear(x, w, /, bias=None, *, activation=None, precision='full', out=None)",
         "activation(x @ w.T + bias), where w is (out, in).", [](Call& call) {
           const Array x = call.array("x");
           const Array w = call.array("w");
           const std::optional<Array> bias = call.optional_array("bias");
           const Activation activation = activation_of(call);
           const Precision precision = call["precision"].precision();
           const Out out = call.out();
           return call.compute([&] { return nn::linear(x, w, bias, activation, precision, out); });
         });
  define(scope,
         "quantized_linear(x, values, scale, zero_point, axis, bias, /, *, activation=None, "
         "precision='full', out=None)",
         "linear, for the parts of a Quantized.", [](Call& call) {
           const Array x = call.array("x");
           const Quantized w{call.array("values"), call.array("scale"), call.array("zero_point"),
                             call["axis"].optional(&Argument::integer)};
           const std::optional<Array> bias = call.optional_array("bias");
           const Activation activation = activation_of(call);
           const Precision precision = call["precision"].precision();
           const Out out = call.out();
           return call.compute(
               [&] { return nn::quantized_linear(x, w, bias, activation, precision, out); });
         });
  define(
      scope,
      "linear_backward_input(dy, w, /, *, y=None, activation=None, precision='full', out=None)",
      "The gradient at linear's x. An activation needs the forward output, y.", [](Call& call) {
        const nn::Gradient gradient = gradient_of(call);
        const Array w = call.array("w");
        const Precision precision = call["precision"].precision();
        const Out out = call.out();
        return call.compute([&] { return nn::linear_backward_input(gradient, w, precision, out); });
      });
  define(scope,
         "linear_backward_weight(dy, x, /, *, y=None, activation=None, alpha=1, beta=0, "
         "precision='full', out=None)",
         "out = alpha * (the gradient at linear's w) + beta * out.", [](Call& call) {
           const nn::Gradient gradient = gradient_of(call);
           const Array x = call.array("x");
           const Blend blend = call.blend();
           const Precision precision = call["precision"].precision();
           const Out out = call.out();
           return call.compute(
               [&] { return nn::linear_backward_weight(gradient, x, blend, precision, out); });
         });
  define_bias_gradient(scope, "linear", nn::linear_backward_bias);
  define(scope, "add_bias(x, bias, /, *, axis, out=None)",
         "x plus a one-dimensional bias along axis.", [](Call& call) {
           const Array x = call.array("x");
           const Array bias = call.array("bias");
           const std::int64_t axis = call["axis"].integer();
           const Out out = call.out();
           return call.compute([&] { return nn::add_bias(x, bias, axis, out); });
         });
}

nn::ConvOptions conv_options(Call& call) {
  call.expect_long_work();
  const Argument padding = call["padding"];
  const bool is_named = PyUnicode_Check(padding.object.ptr());
  return {{pair_of(call["stride"]), is_named ? Pair{0, 0} : pair_of(padding),
           pair_of(call["dilation"])},
          call["groups"].integer(),
          call["precision"].precision(),
          is_named && padding.choice<bool>({{"same", true}, {"valid", false}})};
}

void bind_convolution(py::handle scope) {
  const auto signature = [](std::string_view start, std::string_view more) {
    return text(start, ", *, stride=1, padding=0, dilation=1, groups=1, ", more,
                ", precision='full', out=None)");
  };
  define(scope, signature("conv2d(x, w, /, bias=None", "activation=None"),
         "activation(the cross-correlation of x (N, C, H, W) with w (K, C/groups, kh, kw) + bias).",
         [](Call& call) {
           const Array x = call.array("x");
           const Array w = call.array("w");
           const std::optional<Array> bias = call.optional_array("bias");
           const nn::ConvOptions options = conv_options(call);
           const Activation activation = activation_of(call);
           const Out out = call.out();
           return call.compute([&] { return nn::conv2d(x, w, bias, options, activation, out); });
         });
  define(scope, signature("conv2d_backward_data(dy, w, /, input_shape", "y=None, activation=None"),
         "The gradient at conv2d's x. An activation needs the forward output, y.", [](Call& call) {
           const nn::Gradient gradient = gradient_of(call);
           const Array w = call.array("w");
           const Dims shape = call["input_shape"].dims();
           const nn::ConvOptions options = conv_options(call);
           const Out out = call.out();
           return call.compute(
               [&] { return nn::conv2d_backward_data(gradient, w, shape, options, out); });
         });
  define(scope,
         signature("conv2d_backward_filter(dy, x, /, filter_shape",
                   "y=None, activation=None, alpha=1, beta=0"),
         "out = alpha * (the gradient at conv2d's w) + beta * out.", [](Call& call) {
           const nn::Gradient gradient = gradient_of(call);
           const Array x = call.array("x");
           const Dims shape = call["filter_shape"].dims();
           const nn::ConvOptions options = conv_options(call);
           const Blend blend = call.blend();
           const Out out = call.out();
           return call.compute(
               [&] { return nn::conv2d_backward_filter(gradient, x, shape, options, blend, out); });
         });
  define_bias_gradient(scope, "conv2d", nn::conv2d_backward_bias);
}

nn::PoolOptions pool_options(Call& call) {
  call.expect_long_work();
  return {pair_of(call["kernel_size"]),
          call["stride"].is_none() ? std::nullopt : std::optional(pair_of(call["stride"])),
          pair_of(call["padding"]), call["ceil_mode"].flag()};
}

void bind_pooling(py::handle scope) {
  const auto signature = [](std::string_view start, std::string_view more = "") {
    return text(start, ", kernel_size, *, stride=None, padding=0, ceil_mode=False, ", more,
                "out=None)");
  };
  define(scope, signature("max_pool2d(x, /"), "The largest value in each window. Padding is -inf.",
         [](Call& call) {
           const Array x = call.array("x");
           const nn::PoolOptions options = pool_options(call);
           const Out out = call.out();
           return call.compute([&] { return nn::max_pool2d(x, options, out); });
         });
  define(scope, signature("max_pool2d_backward(dy, x, /"), "The gradient at max_pool2d's x.",
         [](Call& call) {
           const Array dy = call.array("dy");
           const Array x = call.array("x");
           const nn::PoolOptions options = pool_options(call);
           const Out out = call.out();
           return call.compute([&] { return nn::max_pool2d_backward(dy, x, options, out); });
         });
  define(scope, signature("avg_pool2d(x, /", "count_include_pad=True, "),
         "The mean of each window.", [](Call& call) {
           const Array x = call.array("x");
           const nn::PoolOptions options = pool_options(call);
           const bool counts_padding = call["count_include_pad"].flag();
           const Out out = call.out();
           return call.compute([&] { return nn::avg_pool2d(x, options, counts_padding, out); });
         });
  define(scope, signature("avg_pool2d_backward(dy, /, input_shape", "count_include_pad=True, "),
         "The gradient at avg_pool2d's x.", [](Call& call) {
           const Array dy = call.array("dy");
           const Dims shape = call["input_shape"].dims();
           const nn::PoolOptions options = pool_options(call);
           const bool counts_padding = call["count_include_pad"].flag();
           const Out out = call.out();
           return call.compute(
               [&] { return nn::avg_pool2d_backward(dy, shape, options, counts_padding, out); });
         });
}

void bind_batch_norm(py::handle scope) {
  define(scope,
         "batch_norm_train(x, scale, bias, /, running_mean=None, running_var=None, *, "
         "momentum=0.1, eps=1e-5)",
         "(y, mean, inv_std) from the batch's statistics. Updates the running ones in place.",
         [](Call& call) {
           const Array x = call.array("x");
           const Array scale = call.array("scale");
           const Array bias = call.array("bias");
           const Out running_mean = call.target("running_mean");
           const Out running_var = call.target("running_var");
           const double momentum = call["momentum"].real();
           const double eps = call["eps"].real();
           const auto [y, saved] = call.run([&] {
             return nn::batch_norm_train(x, scale, bias, running_mean, running_var, momentum, eps);
           });
           return call.to_results({y, saved.mean, saved.inv_std});
         });
  define(scope, "batch_norm_inference(x, scale, bias, mean, var, /, *, eps=1e-5, out=None)",
         "(x - mean) / sqrt(var + eps) * scale + bias, along axis 1.", [](Call& call) {
           const Array x = call.array("x");
           const Array scale = call.array("scale");
           const Array bias = call.array("bias");
           const Array mean = call.array("mean");
           const Array var = call.array("var");
           const double eps = call["eps"].real();
           const Out out = call.out();
           return call.compute(
               [&] { return nn::batch_norm_inference(x, scale, bias, mean, var, eps, out); });
         });
  define(
      scope, "batch_norm_backward(dy, x, scale, /, mean=None, inv_std=None, *, eps=1e-5)",
      "(dx, dscale, dbias) for batch_norm_train. Without its mean and inv_std, finds them again.",
      [](Call& call) {
        const Array dy = call.array("dy");
        const Array x = call.array("x");
        const Array scale = call.array("scale");
        if (call["mean"].is_none() != call["inv_std"].is_none()) {
          fail<ValueError>(call.op(), ": mean and inv_std go together: give both or neither");
        }
        std::optional<nn::SavedStatistics> saved;
        if (!call["mean"].is_none()) saved = {call.array("mean"), call.array("inv_std")};
        const double eps = call["eps"].real();
        const auto [dx, dscale, dbias] =
            call.run([&] { return nn::batch_norm_backward(dy, x, scale, saved, eps); });
        return call.to_results({dx, dscale, dbias});
      });
}

void bind_layer_norm(py::handle scope) {
  define(scope, "layer_norm(x, /, scale=None, bias=None, *, axis=-1, eps=1e-5, out=None)",
         "(x - mean) / sqrt(variance + eps) * scale + bias, with the statistics over axis.",
         [](Call& call) {
           const Array x = call.array("x");
           const std::optional<Array> scale = call.optional_array("scale");
           const std::optional<Array> bias = call.optional_array("bias");
           const Dims axes = call["axis"].dims();
           const double eps = call["eps"].real();
           const Out out = call.out();
           return call.compute([&] { return nn::layer_norm(x, scale, bias, axes, eps, out); });
         });
  define(scope, "rms_norm(x, /, scale=None, *, axis=-1, eps=1e-6, out=None)",
         "x / sqrt(mean(x ** 2) + eps) * scale, with the mean over axis.", [](Call& call) {
           const Array x = call.array("x");
           const std::optional<Array> scale = call.optional_array("scale");
           const Dims axes = call["axis"].dims();
           const double eps = call["eps"].real();
           const Out out = call.out();
           return call.compute([&] { return nn::rms_norm(x, scale, axes, eps, out); });
         });
}

nn::LossReduction reduction_of(const Call& call) {
  using enum nn::LossReduction;
  return call["reduction"].choice<nn::LossReduction>(
      {{"mean", mean}, {"sum", sum}, {"none", none}});
}

void bind_cross_entropy(py::handle scope) {
  define(scope, "cross_entropy(logits, labels, /, *, reduction='mean', out=None)",
         "-log_softmax(logits)[i, labels[i]], reduced by 'mean', 'sum' or 'none'.", [](Call& call) {
           const Array logits = call.array("logits");
           const Array labels = call.indices(call["labels"].object);
           const nn::LossReduction reduction = reduction_of(call);
           const Out out = call.out();
           return call.compute([&] { return nn::cross_entropy(logits, labels, reduction, out); });
         });
  define(scope, "cross_entropy_backward(dloss, logits, labels, /, *, reduction='mean', out=None)",
         "The gradient at the logits, from the gradient dloss at the loss: usually 1.",
         [](Call& call) {
           const Value dloss = call.value("dloss");
           const Array logits = call.array("logits");
           const Array labels = call.indices(call["labels"].object);
           const nn::LossReduction reduction = reduction_of(call);
           const Out out = call.out();
           return call.compute(
               [&] { return nn::cross_entropy_backward(dloss, logits, labels, reduction, out); });
         });
}

}  // namespace

void bind_nn(py::module_& module) {
  const py::module_ scope = module.def_submodule("nn");
  bind_linear(scope);
  bind_convolution(scope);
  bind_pooling(scope);
  bind_batch_norm(scope);
  bind_layer_norm(scope);
  bind_cross_entropy(scope);
}

}  // namespace nk::python
