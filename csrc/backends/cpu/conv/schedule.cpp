#include "backends/cpu/conv/schedule.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/cpu/conv/transfer.h"
#include "backends/cpu/entry.h"

namespace nk::cpu {
namespace {

constexpr std::int64_t kCacheLine = 64;
// No lane adds more products in a row, which bounds the error even when they are equal.
constexpr std::int64_t kMaxDepth = 512;
constexpr std::int64_t kMaxRows = 256;
constexpr std::int64_t kMaxColumns = 512;
constexpr std::int64_t kMaxDepthwiseColumns = 64;
constexpr std::int64_t kMaxPanelsBytes = 256 << 10;
constexpr std::int64_t kMaxPatchBytes = 256 << 10;
constexpr std::int64_t kMaxSumsBytes = 1 << 20;
// About five microseconds: less work does not pay for bringing in another thread.
constexpr double kCyclesPerThread = 16000;
// Segments bring a correlation up to about this many tasks of a size that still runs well.
constexpr std::int64_t kTasksWanted = 32;
constexpr std::int64_t kTaskRows = 288;
constexpr std::int64_t kTaskColumns = 64;

// Boxes of about equal size, with at most `limit` elements each. They follow the memory order of
// the operand with these strides, so that it is read or written in long runs.
Boxes cut_into_boxes(const Triple& extent, const Triple& strides, std::int64_t limit,
                     std::int64_t lanes) {
  Boxes boxes{extent, {}, {0, 1, 2}};
  for (const int i : {0, 1, 0}) {
    Triple& order = boxes.order;
    if (std::abs(strides[order[i]]) < std::abs(strides[order[i + 1]])) {
      std::swap(order[i], order[i + 1]);
    }
  }
  for (int axis = 2; axis >= 0; --axis) {
    // Channels that do not all fit are cut into whole vectors.
    const std::int64_t unit = axis == 0 && extent[0] > limit && limit >= lanes ? lanes : 1;
    const std::int64_t parts = ceil_div(extent[axis], limit / unit * unit);
    boxes.full[axis] = round_up(ceil_div(extent[axis], parts), unit);
    limit /= boxes.full[axis];
  }
  return boxes;
}

double estimated_cycles(const Correlation& correlation, const TileShape& tile) {
  const auto rows = static_cast<double>(product_of(correlation.rows()));
  const auto depth = static_cast<double>(product_of(correlation.depth()));
  const std::int64_t vectors = correlation.groups * ceil_div(correlation.columns, tile.lanes);
  // Two multiply-adds in a cycle, and four cycles to move a vector.
  return static_cast<double>(vectors) * (rows * depth / 2 + 4 * (rows + depth));
}

}  // namespace

Schedule::Schedule(const Correlation& correlation, const TileShape& tile)
    : correlation(correlation) {
  cut_depth(tile);
  cut_output(tile);
  patch = patch_for(rows.full, block_columns, tile);
  lay_out_scratch(tile);
}

Patch Schedule::patch_for(const Triple& row_box, std::int64_t columns,
                          const TileShape& tile) const {
  if (correlation.sums_over_pixels) return {correlation, depth.full, row_box, columns, tile};
  return {correlation, row_box, depth.full, columns, tile};
}

void Schedule::cut_depth(const TileShape& tile) {
  depth = cut_into_boxes(correlation.depth(), correlation.right.axes, kMaxDepth, tile.lanes);
  const std::int64_t tasks = correlation.groups *
                             ceil_div(product_of(correlation.rows()), kTaskRows) *
                             ceil_div(correlation.columns, kTaskColumns);
  const double affordable =
      std::min(static_cast<double>(std::min(kTasksWanted / tasks, depth.count())),
               estimated_cycles(correlation, tile) / kCyclesPerThread);
  // A power of two, which the usual thread counts divide.
  segments = 1;
  while (2 * tasks < kTasksWanted && static_cast<double>(2 * segments) <= affordable) segments *= 2;
}

void Schedule::cut_output(const TileShape& tile) {
  const double cycles = estimated_cycles(correlation, tile);
  threads = static_cast<int>(std::clamp<double>(cycles / kCyclesPerThread, 1, num_threads()));
  const std::int64_t deepest = product_of(depth.full);
  const std::int64_t widest =
      std::min(correlation.is_depthwise ? kMaxDepthwiseColumns : kMaxColumns,
               kMaxPanelsBytes / (deepest * tile.itemsize) / tile.columns * tile.columns);
  const std::int64_t fewest_across = ceil_div(correlation.columns, widest);

  // Try a few grids. Packing the panels costs about as much as this many more rows, starting a box
  // as a few more, and filling the patch as some more columns. Threads end part of a task apart.
  constexpr double kPanelRows = 16;
  constexpr double kBoxRows = 3;
  constexpr double kColumnsPerPatchElement = 12;
  constexpr double kStraggle = 0.25;
  double least_cost = std::numeric_limits<double>::infinity();
  std::int64_t tasks = 1;
  for (std::int64_t across = fewest_across; across <= fewest_across * threads * 2; across *= 2) {
    const std::int64_t columns = round_up(ceil_div(correlation.columns, across), tile.columns);
    const std::int64_t strips =
        correlation.groups * segments * ceil_div(correlation.columns, columns);
    for (std::int64_t limit = kMaxRows, tried = 0; limit > 0 && tried < 4; limit /= 2) {
      const Boxes boxes =
          cut_into_boxes(correlation.rows(), correlation.output.axes, limit, tile.lanes);
      const std::int64_t patch_size = patch_for(boxes.full, columns, tile).size;
      if (patch_size * tile.itemsize > kMaxPatchBytes && limit > 1) continue;
      ++tried;
      const std::int64_t tallest = product_of(boxes.full);
      const std::int64_t box_bytes = round_up(tallest, kTileRows) * columns * tile.itemsize;
      const std::int64_t fewest_down =
          ceil_div(boxes.count(), std::max<std::int64_t>(kMaxSumsBytes / box_bytes, 1));
      const double patch_columns = kColumnsPerPatchElement * static_cast<double>(patch_size) /
                                   static_cast<double>(tallest * deepest);
      const std::int64_t fewest_waves = ceil_div<std::int64_t>(strips * fewest_down, threads);
      for (std::int64_t waves = fewest_waves; waves < fewest_waves + 8; ++waves) {
        const std::int64_t run = ceil_div(boxes.count(), waves * threads / strips);
        const std::int64_t count = strips * ceil_div(boxes.count(), run);
        const double height = static_cast<double>(round_up(tallest, kTileRows / 2)) + kBoxRows;
        const double cost = (static_cast<double>(ceil_div<std::int64_t>(count, threads)) +
                             (threads > 1 ? kStraggle : 0)) *
                            (static_cast<double>(run) * height + kPanelRows) *
                            (static_cast<double>(columns) + patch_columns);
        if (cost >= least_cost) continue;
        least_cost = cost;
        rows = boxes;
        block_columns = std::min(columns, correlation.columns);
        boxes_per_task = run;
        tasks = count;
      }
    }
  }
  threads = static_cast<int>(std::min<std::int64_t>(threads, tasks));
}

void Schedule::lay_out_scratch(const TileShape& tile) {
  const std::int64_t line = kCacheLine / tile.itemsize;
  const std::int64_t tallest = round_up(product_of(rows.full), kTileRows);
  const std::int64_t deepest = product_of(depth.full);
  // An odd number of lines, so that rows do not compete for the same places in the cache.
  sums_step = block_columns < line ? round_up(block_columns, tile.lanes)
                                   : (ceil_div(block_columns, line) | 1) * line;
  box_step = round_up(tallest * sums_step, line);

  thread_bytes = 0;
  const auto take = [&](std::int64_t bytes) {
    return std::exchange(thread_bytes, thread_bytes + round_up(bytes, kCacheLine));
  };
  constexpr std::int64_t kOffsetBytes = sizeof(std::int32_t);
  const std::int64_t box_bytes = box_step * tile.itemsize;
  take(round_up(block_columns, tile.columns) * deepest * tile.itemsize);
  patch_offset = take(patch.size * tile.itemsize);
  row_table_offset = take((tallest + kTileRows) * kOffsetBytes);
  depth_table_offset = take((deepest + kTileRows) * kOffsetBytes);
  spare_offset = take((kTransposedColumns * tallest + tile.lanes) * tile.itemsize);
  // With a single box of depth, each box of rows is delivered before the next begins.
  sums_offset = take(segments > 1 ? 0 : depth.count() > 1 ? boxes_per_task * box_bytes : box_bytes);
  const bool has_runs = ceil_div(depth.count(), segments) > kBlocksPerRun;
  totals_offset = take(has_runs ? 2 * boxes_per_task * box_bytes : 0);
  const std::int64_t blocks = correlation.groups * ceil_div(correlation.columns, block_columns);
  partials_bytes = segments == 1 ? 0 : blocks * segments * rows.count() * box_bytes;
}

}  // namespace nk::cpu
