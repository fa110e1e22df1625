#pragma once

#include <array>
#include <string_view>

#include "graph/graph.h"

// The words of the graph file format: each struct's fields and each enum's values, in order. Saved
// files hold them, so a name never changes. A new kind or enum value needs only its name here. A
// new field also needs the value that older files mean, in the migrations of _graphs/files.py.

namespace nk::python {

template <class T>
constexpr auto kNames = nullptr;

#define NK_NAMES(Type, ...) \
  template <>               \
  inline constexpr auto kNames<Type> = std::to_array<std::string_view>({__VA_ARGS__})

NK_NAMES(graph::Graph, "blocks", "arguments", "symbols", "pins", "nodes", "results", "checks");
NK_NAMES(graph::Block, "role", "bytes");
NK_NAMES(graph::Block::Role, "temporary", "argument", "captured", "constant");
NK_NAMES(graph::View, "block", "offset", "dtype", "shape", "strides");
NK_NAMES(graph::Symbol, "kind", "dtype", "args", "bits");
NK_NAMES(graph::Symbol::Kind, "argument", "constant", "add", "subtract", "multiply", "divide",
         "pow");
NK_NAMES(graph::Pin, "symbol", "bits");
NK_NAMES(graph::ScalarSource, "kind", "dtype", "source", "bits");
NK_NAMES(graph::ScalarSource::Kind, "constant", "symbol", "counter_low", "counter_high");
NK_NAMES(graph::Node, "operation", "outputs", "inputs", "scalars");
NK_NAMES(graph::Check, "verdict", "message");

NK_NAMES(Operation::Kind, "map", "reduce", "softmax", "scan", "gemm", "gather", "convolution",
         "pooling", "random");
NK_NAMES(Program, "instructions", "outputs");
NK_NAMES(Instruction, "kind", "dtype", "op", "args");
NK_NAMES(Instruction::Kind, "input", "scalar", "index", "cast", "select", "apply");
NK_NAMES(Map, "program");
NK_NAMES(Reduce, "reduction", "element", "finish");
NK_NAMES(Reduction, "sum", "prod", "max", "min", "argmax", "argmin");
NK_NAMES(Softmax, "logarithm", "accumulate");
template <>
inline constexpr std::array<std::string_view, 0> kNames<Scan>{};
NK_NAMES(Gemm, "precision", "activation", "accumulate");
NK_NAMES(Precision, "full", "tf32", "split");
NK_NAMES(Activation, "none", "relu", "sigmoid");
NK_NAMES(Gather, "extent", "stride", "labels");
NK_NAMES(Window, "stride", "padding", "dilation");
NK_NAMES(Convolution, "pass", "window", "groups", "precision", "activation", "accumulate");
NK_NAMES(Convolution::Pass, "forward", "backward_data", "backward_filter");
NK_NAMES(Pooling, "mode", "backward", "size", "window");
NK_NAMES(Pooling::Mode, "max", "average_with_padding", "average");
NK_NAMES(Random, "program", "words", "positions");

#undef NK_NAMES

template <>
inline constexpr auto kNames<ScalarOp> = [] {
  std::array<std::string_view, kScalarOps.size()> names;
  std::ranges::transform(kScalarOps, names.begin(), &ScalarOpInfo::name);
  return names;
}();

template <>
inline const auto kNames<DType> = [] {
  std::array<std::string_view, kDTypes.size()> names;
  std::ranges::transform(kDTypes, names.begin(), [](DType dtype) { return to_text(dtype); });
  return names;
}();

}  // namespace nk::python
