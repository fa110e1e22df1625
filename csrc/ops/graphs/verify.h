#pragma once

#include "core/support/error.h"
#include "graph/graph.h"

namespace nk {

// Checks a graph from outside as an eager call would check each of its operations, and that none
// reaches outside its block. Throws an Error that names the first fault.
void verify(const graph::Graph& graph);

// The temporary blocks that are read, or handed over, before any node writes to them.
std::vector<graph::BlockId> blocks_read_unwritten(const graph::Graph& graph);

// One node whose views are known to lie within their blocks: what its kind promises a back end.
void verify_node(const graph::Node& node);

// Throws a ValueError made of the parts, unless `holds`.
template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail<ValueError>(parts...);
}

}  // namespace nk
