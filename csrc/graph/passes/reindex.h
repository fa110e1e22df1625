#pragma once

#include <optional>

#include "graph/graph.h"

namespace nk::graph {

// The same map over other indices, such that its operand `from` becomes `to`. Nothing unless the
// two are the same elements, transposed or reshaped, and strides can say that of every operand.
std::optional<Node> reindex(const Node& map, const View& from, const View& to);

}  // namespace nk::graph
