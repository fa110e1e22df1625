#pragma once

#include <optional>

#include "graph/graph.h"

// Ranges of indices, by which maps are cut into parts.

namespace nk::graph {

// Along each axis, the indices from `begin` up to `end`. They may reach outside an array.
struct Box {
  Dims begin;
  Dims end;

  bool contains(const Box& other) const;
};

// The elements of a view at the indices of a box.
View part_of(const View& view, const Box& box);

// How a view that is read lies against one that was written, in the same block.
struct Meeting {
  // The reader's indices at which it reads the writer's elements. None if `is_empty`.
  Box box;
  bool is_empty = false;
  // The writer's index for the reader's first. It may lie outside the writer.
  Dims origin;
  // For each of the reader's axes, the writer's axis that moves with it, or -1.
  Dims axes;

  // Given an operand of the map that wrote, its elements for a part of `box`.
  View follow(const View& operand, const Box& part) const;
};

// Nothing unless both are slices, with steps of 1, of one array. The reader may be transposed or
// broadcast.
std::optional<Meeting> meet(const View& reader, const View& writer);

}  // namespace nk::graph
