#pragma once

#include <vector>

#include "backends/cpu/tiles/tile_program.h"
#include "core/operations/row_stages.h"

namespace nk::cpu {

// Where the values of a Rows lie. A group is some neighbouring rows, which stay in the cache from
// stage to stage, and each stage goes through it a stretch of the rows at a time. Both follow from
// the layout alone, so that the order of the additions is the same at every thread count.
struct RowLayout {
  struct Place {
    DType dtype;
    // In elements, from row to row and along a row.
    std::int64_t across = 0;
    std::int64_t along = 0;
    // From one stretch to the next. It is 0 for a buffer that holds only one.
    std::int64_t stretch_bytes = 0;
    // In the workspace, unless it is an operand.
    std::int64_t offset = 0;
  };

  RowLayout() = default;
  RowLayout(const Operation& operation, const RowStages& cut, bool interleaved);

  // Gives the offset of that much more of the workspace.
  std::int64_t reserve(std::int64_t bytes);
  // Within a group's stretch, whose tile has a column for each row if they are interleaved.
  TileLayout tile_of(int value) const;
  // Whether a group's elements of it follow each other with no gap.
  bool is_gapless(int value) const;

  bool interleaved = false;
  std::int64_t length = 1;
  // The most rows in a group, and the most elements of a row in a stretch.
  std::int64_t group = 1;
  std::int64_t stretch = 1;
  // For each of the stages' values.
  std::vector<Place> places;
  std::int64_t workspace_bytes = 0;

 private:
  void choose_group(const RowStages& cut, const Dims& shape);
  void place_held_values(const RowStages& cut);
};

}  // namespace nk::cpu
