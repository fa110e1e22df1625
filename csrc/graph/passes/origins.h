#pragma once

#include <optional>
#include <vector>

#include "graph/passes/uses.h"

// Follows a value back through the nodes that compute it, for a pass that looks for a formula. All
// views are given in the value's own indices, however the nodes transposed or reshaped it.
namespace nk::graph {

// A view, as the node at `reader` finds it.
struct Reading {
  View view;
  std::size_t reader;
};

// An instruction of the map at `position`, whose output is `output`.
struct MapValue {
  std::size_t position;
  View output;
  ValueId id;
};

class Origins {
 public:
  explicit Origins(const Graph& graph) : graph_(graph), uses_(block_uses(graph)) {}

  const Node& node(std::size_t position) const { return graph_.nodes[position]; }

  // The node that wrote all that is read, if it has one output and overwrites that. The view starts
  // where the output does.
  std::optional<std::size_t> writer(const Reading& reading) const;
  // For each element of `output`, a view of that node's output, the element of `operand` with the
  // same index. `operand` has the shape of the node's own output.
  View aligned(std::size_t position, const View& output, const View& operand) const;

  // Whether no node changes what was read, up to and including the one at `last`.
  bool is_unchanged(const Reading& reading, std::size_t last) const;
  // Whether what these nodes write is seen by none but themselves and the one at `reader`.
  bool are_private(const std::vector<std::size_t>& positions, std::size_t reader) const;

  const Instruction& instruction(const MapValue& value) const;
  MapValue argument(const MapValue& value, int which) const;
  // Nothing unless the instruction is an input.
  std::optional<Reading> input(const MapValue& value) const;

 private:
  const Graph& graph_;
  std::vector<BlockUse> uses_;
};

}  // namespace nk::graph
