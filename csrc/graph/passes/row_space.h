#pragma once

#include <optional>

#include "graph/graph.h"

// Brings maps and reductions to the indices of one reduction, so that they can share its kernel.
// Every operand of an aligned node has the space's shape. A reduction's outputs, and all the
// operands of a map that works on its results, have stride 0 along the reduced axes.

namespace nk::graph {

struct RowSpace {
  // The kept axes, then the reduced ones, each in memory order. None has extent 1.
  Dims shape;
  std::size_t kept = 0;
  // Whether neighbours in memory are in different rows.
  bool interleaved = false;

  std::int64_t length() const { return element_count(slice(shape, kept, shape.size())); }
  bool is_per_row(const View& view) const;
};

// The space of a reduction, and the node aligned to it.
std::pair<RowSpace, Node> space_of(const Node& reduction);

// The node over the space's indices, such that its operand number `operand` (outputs first) becomes
// `target`. Nothing if no transposition or reshaping does that, or if the node would then read or
// write across the grain of memory.
std::optional<Node> align(const Node& node, std::size_t operand, const View& target,
                          const RowSpace& space);

// Merges the kept axes of an aligned node, and its reduced ones, where every operand allows. Gives
// the number of kept axes, which is then at least 1.
std::size_t merge_row_axes(Node& node, std::size_t kept);

inline std::int64_t distinct_bytes(const View& view) {
  return Operand{view.dtype, view.shape, view.strides}.distinct_bytes();
}

}  // namespace nk::graph
