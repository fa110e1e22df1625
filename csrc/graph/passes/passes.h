#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/passes/uses.h"

namespace nk::graph {

// A graph made ready to run.
struct Plan {
  Graph graph;
  // Run once, before the first call: they compute constant blocks from others.
  std::vector<Node> setup;
};

// For a graph in which the distances between operands hold for one run only. Gives each place that
// an operand starts from a block of its own, and returns the Setting's `memories`.
using Anchor = std::function<std::vector<BlockId>(Plan&)>;

// Runs the passes below, unless NUMKERN_GRAPH_PASSES is 0. No fused node gets more than
// `most_operands` operands. A live call gives `anchor`, which is called once, before any pass makes
// an operand start from a new place. Its plan runs the setup every time, and so gets no tables.
Plan optimize(Graph graph, std::size_t most_operands, DeviceKind device, const Anchor& anchor = {});

// Forgets the blocks that nothing names. Those that a run must bind come first, the arguments'
// with the numbers that they had; gives how many these are. Not a part of `optimize`.
std::size_t renumber_blocks(Plan& plan);

// Whether the node alone makes all that is ever in its one output's block. Takes the graph's
// `writer_counts` and `escaping_blocks`.
bool defines_block(const Node& node, const std::vector<int>& writers,
                   const std::vector<bool>& escapes);

void drop_dead_nodes(Graph& graph);
// Reuses the result of an equal node whose inputs have not changed since.
void drop_repeated_nodes(Graph& graph);
// Makes one Attention of softmax(q @ k^T * scale + mask) @ v, where nothing else sees the scores.
void fuse_attention(Graph& graph, DeviceKind device);
// Keeps a matrix that is mostly used column by column in that order. An argument or a result is
// copied once. The distances between operands must hold for every run.
void put_columns_in_order(Graph& graph);
// Moves work on constants to the setup.
void hoist_constants(Plan& plan);
// Does so too for results that are larger than their constants, if they are dearer to compute than
// to read, up to a bound on their memory.
void hoist_tables(Plan& plan);
// Folds a bias and an activation into the product or convolution before them; a constant factor, or
// a sum in place, into a product; and a constant affine map of each channel, such as batch norm's,
// into a convolution's constant filters.
void fuse_epilogues(Plan& plan, DeviceKind device);
// Has maps and reductions that read `z.real` or `z.imag` read `z` and take that part, so that they
// can merge with what makes `z`, and load it once. Where the distances between operands hold for
// one run only, that can be told of temporaries alone.
void read_whole_numbers(Graph& graph, bool temporaries_only);
// Copies the rows and columns that an update broadcasts from the array that it changes, as
// `a -= outer(a[:, k], a[k])` does, so that it can fuse and run in place.
void snapshot_broadcasts(Graph& graph, DeviceKind device);
// Merges maps with each other, into the reductions that consume them, and into those whose results
// are all that they read.
void fuse_maps(Graph& graph, std::size_t most_operands, DeviceKind device);
// Has a map compute again what an earlier one stored only for it, where that is cheaper than the
// memory: `4 * u` beside `u`, or the steps of a formula that its gradient needs. This leaves those
// outputs dead.
void recompute_cheap_outputs(Graph& graph, std::size_t most_operands, DeviceKind device);
// Where a much later map computes nearly all of a large value, it stores that again for the readers
// near it, and the first copy is free in between. An activation's gradient does so for its result.
void remake_waiting_values(Graph& graph, std::size_t most_operands);
// Gives the temporary images around convolutions the order in which the CPU's vectors span them.
void put_channels_last(Graph& graph);
// Rows that lie along memory, and that a kernel can hold, gain more from `fuse_rows` than from
// `pair_sums`. The rest wait for that.
enum class RowScope : std::uint8_t { held_rows, rest };
// Makes one Rows of reductions over the same axes and the maps around them. Of the earlier passes,
// only `pair_sums` may follow it.
void fuse_rows(Graph& graph, std::size_t most_operands, DeviceKind device, RowScope scope);
// Makes pairs (see core/operations/sum_pairs.h) of sums that can share a pass. No earlier pass
// knows them.
void pair_sums(Graph& graph, std::size_t most_operands);

// The last passes. They may make operands start from new places, and kinds that no other pass
// knows.

// Makes kernels of the Rows that `fuse_rows` left with rows too long to hold, or with several
// reduced axes: one for pieces of the rows, and one for the pieces' totals.
void split_long_rows(Graph& graph, DeviceKind device);
// Has a map that reads slices of a cheap map's result, as `d[1:] - d[:-1]` does, compute them
// itself.
void inline_slices(Graph& graph, const Setting& setting);
// Spares copies and fills, such as those of roll, pad and concatenate: their readers read the
// sources instead, in pieces if need be. So does a loop's next turn with what the last one copied
// back.
void read_through_copies(Plan& plan, const Setting& setting);
// Has a map do the gathers that only it reads.
void fuse_gathers(Graph& graph, const Setting& setting);
// Has a map that writes all but the border of an array, as a stencil does, also do its part of a
// later reduction of the whole array. The border takes a few small kernels.
void fuse_interiors(Graph& graph, const Setting& setting);
// Has a product run the map that follows it, on sums that are still in the cache or in registers.
void fuse_tails(Graph& graph, const Setting& setting);
// Has an elementwise kernel write over an input that nothing needs afterwards.
void reuse_dying_inputs(Graph& graph, const Setting& setting);

}  // namespace nk::graph
