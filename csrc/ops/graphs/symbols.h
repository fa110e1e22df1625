#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "ops/scalar.h"

namespace nk {

// While tracing: stands for scalar argument number `position`.
Scalar trace_scalar(const Scalar& value, std::size_t position);
// While tracing: arithmetic whose result is a float or a complex number, with the dtype and
// weakness of `like`.
Scalar trace_arithmetic(graph::Symbol::Kind kind, const Scalar& a, const Scalar& b,
                        const Scalar& like);

// The value of each symbol in one call.
std::vector<Scalar> evaluate_symbols(const graph::Graph& graph, std::span<const Scalar> arguments);
// Whether the graph holds for those values.
bool pins_hold(const graph::Graph& graph, std::span<const Scalar> symbols);

}  // namespace nk
