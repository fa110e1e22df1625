#pragma once

#include "core/operations/saved_names.h"
#include "graph/graph.h"

// The words of the graph file format for a graph's own structs. Each kind of operation has its own.

namespace nk {

NK_SAVED_NAMES(graph::Graph, "blocks", "arguments", "symbols", "pins", "nodes", "results",
               "checks");
NK_SAVED_NAMES(graph::Block, "role", "bytes");
NK_SAVED_NAMES(graph::Block::Role, "temporary", "argument", "captured", "constant");
NK_SAVED_NAMES(graph::View, "block", "offset", "dtype", "shape", "strides");
NK_SAVED_NAMES(graph::Symbol, "kind", "dtype", "args", "bits");
NK_SAVED_NAMES(graph::Symbol::Kind, "argument", "constant", "add", "subtract", "multiply", "divide",
               "pow", "real", "imag", "complex");
NK_SAVED_NAMES(graph::Pin, "symbol", "bits");
NK_SAVED_NAMES(graph::ScalarSource, "kind", "dtype", "source", "bits");
NK_SAVED_NAMES(graph::ScalarSource::Kind, "constant", "symbol", "counter_low", "counter_high");
NK_SAVED_NAMES(graph::Node, "operation", "outputs", "inputs", "scalars");
NK_SAVED_NAMES(graph::Check, "verdict", "message");

template <class... Kinds>
inline constexpr auto kSavedNames<std::variant<Kinds...>> = name_list(Kinds::kSavedAs...);

}  // namespace nk
