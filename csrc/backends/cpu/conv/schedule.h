#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/conv/box.h"
#include "backends/cpu/conv/patch.h"

namespace nk::cpu {

// How a correlation is cut into tasks, each of which is a run of boxes of rows, by a strip of
// columns, over one segment of the boxes of depth. Only the cuts of the depth decide the rounding,
// and they do not depend on the number of threads.
struct Schedule {
  Schedule(const Correlation& correlation, const TileShape& microtile, int most_threads);

  // For all threads together.
  std::size_t scratch_bytes() const { return partials_bytes + threads * thread_bytes; }
  std::int64_t strips_across() const { return ceil_div(correlation.columns, strip_columns); }
  std::int64_t strips() const { return correlation.groups * strips_across(); }
  // Of one strip's panels, for one box of depth.
  std::int64_t panels_bytes() const { return static_cast<std::int64_t>(patch_offset); }
  std::int64_t all_panels_bytes() const { return strips() * depth.count() * panels_bytes(); }

  Correlation correlation;
  Boxes rows;
  Boxes depth;
  Patch patch;
  std::int64_t strip_columns;
  std::int64_t boxes_per_task;
  // An output that is too small to share out is summed in segments, which are added up last.
  std::int64_t segments;
  int threads;
  // The work, as thread_pool.h counts it.
  double grains;

  // In elements, between the rows of sums and between their boxes.
  std::int64_t sums_step;
  std::int64_t box_step;
  // For Winograd, in elements: between the image's tiles, and between the planes of each operand.
  std::int64_t tile_step = 0;
  std::int64_t left_plane_step = 0;
  std::int64_t right_plane_step = 0;
  std::int64_t sums_plane_step = 0;
  // After this many boxes of depth, float sums move to doubles, so that errors do not grow.
  std::int64_t boxes_per_run;

  // A thread's scratch holds the panels first, and then these.
  std::size_t patch_offset;
  std::size_t row_table_offset;
  std::size_t depth_table_offset;
  std::size_t spare_offset;
  std::size_t sums_offset;
  std::size_t totals_offset;
  std::size_t tile_table_offset;
  std::size_t left_planes_offset;
  std::size_t sums_planes_offset;
  std::size_t thread_bytes;
  std::size_t partials_bytes;

 private:
  Patch patch_for(const Triple& row_box, std::int64_t columns, const TileShape& microtile) const;
  void cut_depth(const TileShape& microtile);
  void cut_output(const TileShape& microtile);
  void lay_out_scratch(const TileShape& microtile);
};

}  // namespace nk::cpu
