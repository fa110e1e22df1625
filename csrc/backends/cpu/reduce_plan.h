#pragma once

#include "backends/cpu/reducer.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {

// How a reduction is cut into tiles. It follows from the layout alone, so that the order of the
// additions is the same at every thread count.
struct ReducePlan {
  enum class Fold : std::uint8_t {
    // Columns run along a reduced axis, and each row has an output.
    rows,
    // Rows and columns both run along reduced axes.
    whole,
    // Rows run along a reduced axis, and each column has an output.
    columns,
  };

  Fold fold;
  TileAxis row;
  TileAxis column;
  // Whether tiles are read from the inputs themselves, and not computed into a buffer first.
  bool is_direct = false;
  // For Fold::columns, how many short rows are folded as one long one: a power of two.
  std::int64_t joined_rows = 1;
  // For Fold::whole, the outputs whose tiles are folded one after another.
  TileAxis stack;
  Reducer reducer{};
  // If each group is one tile of short rows, this may fold them, in place of the reducer.
  RowFold fold_short_rows = nullptr;
  // If it is direct, the input that each tile lies in, and those that fill the last fields.
  SmallVector<int, 2> tile_inputs;
  SmallVector<int, 2> field_inputs;

  // The kept axis that a group of outputs spans.
  TileAxis kept() const {
    return fold == Fold::rows ? row : fold == Fold::columns ? column : stack;
  }
};

ReducePlan plan_reduce(const Reduce& reduce, const Operation& operation);

}  // namespace nk::cpu
