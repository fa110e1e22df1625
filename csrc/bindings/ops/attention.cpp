#include "ops/nn/attention.h"

#include "bindings/calls/call.h"

namespace nk::python {
namespace {

nn::AttentionOptions attention_options(Call& call) {
  using enum Attention::Causal;
  call.expect_long_work();
  nn::AttentionOptions options{.mask = call.optional_array("mask"),
                               .scale = call["scale"].optional(&Argument::scalar),
                               .precision = call["precision"].precision()};
  const Argument causal = call["causal"];
  if (PyUnicode_Check(causal.object.ptr())) {
    options.causal =
        causal.choice<Attention::Causal>({{"top_left", top_left}, {"bottom_right", bottom_right}});
  } else if (causal.flag()) {
    options.causal = top_left;
    options.needs_equal_lengths = true;
  }
  return options;
}

}  // namespace

void bind_attention(py::handle scope) {
  constexpr std::string_view kOptions = "*, mask=None, causal=False, scale=None, precision='full'";
  define(scope, text("attention(q, k, v, /, ", kOptions, ", out=None)"),
         "softmax(scale * q @ k.mT + mask) @ v for (..., heads, length, dim), in linear memory.",
         [](Call& call) {
           const Array q = call.array("q");
           const Array k = call.array("k");
           const Array v = call.array("v");
           const nn::AttentionOptions options = attention_options(call);
           const Out out = call.out();
           return call.compute([&] { return nn::attention(q, k, v, options, out); });
         });
  define(scope, text("attention_train(q, k, v, /, ", kOptions, ")"),
         "(y, statistics): attention's result, and what its backward pass needs.", [](Call& call) {
           const Array q = call.array("q");
           const Array k = call.array("k");
           const Array v = call.array("v");
           const nn::AttentionOptions options = attention_options(call);
           const auto [y, statistics] =
               call.run([&] { return nn::attention_train(q, k, v, options); });
           return call.to_results({y, statistics});
         });
  define(scope, text("attention_backward(dy, q, k, v, y, statistics, /, ", kOptions, ")"),
         "(dq, dk, dv), not yet summed over the axes that were broadcast.", [](Call& call) {
           const Array dy = call.array("dy");
           const Array q = call.array("q");
           const Array k = call.array("k");
           const Array v = call.array("v");
           const nn::Attended attended{call.array("y"), call.array("statistics")};
           const nn::AttentionOptions options = attention_options(call);
           const auto [dq, dk, dv] =
               call.run([&] { return nn::attention_backward(dy, q, k, v, attended, options); });
           return call.to_results({dq, dk, dv});
         });
}

}  // namespace nk::python
