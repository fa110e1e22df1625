#pragma once

#include <vector>

#include "backends/cpu/tiles/tile_grid.h"
#include "backends/cpu/tiles/tile_program.h"

namespace nk::cpu {

// How an operation whose operands share one shape is cut into tiles.
struct MapPlan {
  // A tile that transposes has at most `transposed_rows` where its rows are long.
  MapPlan(const Operation& operation, std::int64_t tile_elements, std::int64_t transposed_rows);

  // Of the outputs, then the inputs.
  std::vector<TileLayout> layouts(const Operation& operation) const;
  // Whether the results had better bypass the caches.
  bool streams(const Arguments& arguments) const;

  TileAxis row;
  TileAxis column;
  TileGrid grid;
  bool transposes;
  bool is_large;
};

}  // namespace nk::cpu
