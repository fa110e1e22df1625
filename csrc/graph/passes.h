#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.h"

namespace nk::graph {

// A graph made ready to run.
struct Plan {
  Graph graph;
  // Run once, before the first call: they compute constant blocks from others.
  std::vector<Node> setup;
};

// Runs the passes below, unless NUMKERN_GRAPH_PASSES is 0. No fused node gets more than
// `most_operands` operands.
Plan optimize(Graph graph, std::size_t most_operands, DeviceKind device);

// Forgets the blocks that nothing names. Those that a run must bind come first, the arguments'
// with the numbers that they had; gives how many these are. Not a part of `optimize`.
std::size_t renumber_blocks(Plan& plan);

void drop_dead_nodes(Graph& graph);
// Reuses the result of an equal node whose inputs have not changed since.
void drop_repeated_nodes(Graph& graph);
// Moves work on constants to the setup.
void hoist_constants(Plan& plan);
// Folds a bias and an activation into the product or convolution before them, and a constant affine
// map of each channel, such as batch norm's, into a convolution's constant filters.
void fuse_epilogues(Plan& plan);
// Merges maps with each other, and into the reductions that consume them.
void fuse_maps(Graph& graph, std::size_t most_operands);
// Gives the temporary images around convolutions the order in which the CPU's vectors span them.
void put_channels_last(Graph& graph);
// Makes pairs (see core/sum_pairs.h) of sums that can share a pass. No other pass knows them.
void pair_sums(Graph& graph, std::size_t most_operands);

}  // namespace nk::graph
