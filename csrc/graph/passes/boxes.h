#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

// Ranges of indices, and how the views of one block lie against each other.

namespace nk::graph {

// Along each axis, the indices from `begin` up to `end`. They may reach outside an array.
struct Box {
  Dims begin;
  Dims end;

  static Box around(const View& view) { return {Dims(view.shape.size(), 0), view.shape}; }
};

// Disjoint boxes that hold what `boxes` do, less the `hole`.
std::vector<Box> without(const std::vector<Box>& boxes, const Box& hole);

inline std::int64_t bytes_of(const View& view) { return view.size() * itemsize(view.dtype); }

// The view, reversed along each axis that runs backward in `model`.
View flipped_like(View view, const View& model);
// The axis of a view along which neighbours lie closest, if any moves.
std::optional<std::size_t> fastest_axis(const View& view);
// Whether `view` has its neighbours along another axis than `model` does.
bool runs_across(const View& view, const View& model);

// Given a view of what a node wrote, and an operand with its output's shape: the operand's elements
// at the indices that made the view's. Unlike `meet`, this takes any steps, but no view that
// reaches outside the output.
std::optional<View> follow(const View& view, const View& output, const View& operand);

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
