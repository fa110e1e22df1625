#pragma once

#include <functional>

#include "graph/graph.h"

// Makes one node of two that run one after the other.

namespace nk::graph {

// Whether anything but the second node reads what the first stored in that view.
using IsNeeded = std::function<bool(const View&)>;

// Makes the map `first` also do the work of `second`, a map or a reduction that reads its outputs
// or, for `siblings`, its inputs. False, with `first` as it was, if no kernel can do both. The
// result may hold steps that nothing uses until it is tidied.
bool merge(Node& first, const Node& second, const IsNeeded& is_needed, std::size_t most_operands,
           bool siblings);

// Leaves a map only what its outputs need, each step once and just before its first use.
void tidy(Node& map);

}  // namespace nk::graph
