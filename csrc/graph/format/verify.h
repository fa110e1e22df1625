#pragma once

#include "graph/graph.h"

namespace nk {

// Checks a graph from outside as an eager call would check each of its operations, and that none
// reaches outside its block. Throws an Error that names the first fault.
void verify(const graph::Graph& graph);

// The temporary blocks that are read, or handed over, before any node writes to them.
std::vector<graph::BlockId> blocks_read_unwritten(const graph::Graph& graph);

}  // namespace nk
