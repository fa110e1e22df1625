#include "backends/cpu/conv/schedule.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/cpu/conv/transfer.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

// Segments bring a correlation up to about this many tasks.
constexpr std::int64_t kTasksWanted = 32;
constexpr std::int64_t kTaskColumns = 64;

// Rows and depth count cells.
struct Limits {
  // No lane adds more products in a row, which bounds the error even when they are equal.
  std::int64_t depth = 512;
  std::int64_t boxes_per_run = kBlocksPerRun;
  std::int64_t rows = 256;
  std::int64_t columns = 512;
  // Of the smallest task that still runs well.
  std::int64_t task_rows = 288;
  std::int64_t planes = 1;
  std::int64_t panels_bytes = 256 << 10;
  std::int64_t patch_bytes = 256 << 10;
  std::int64_t sums_bytes = 1 << 20;
};

Limits limits_of(const Correlation& correlation) {
  // Shallow boxes leave room for all of a pixel's channels, which then stream from memory.
  Limits limits{.depth = correlation.is(Technique::depthwise) ? 128 : 512};
  if (correlation.has_phases()) {
    // A lane adds the products of one phase alone.
    const auto [down, across] = correlation.phases;
    const std::int64_t taps = correlation.taps[1] * correlation.taps[2];
    const std::int64_t most =
        ceil_div(correlation.taps[1], down) * ceil_div(correlation.taps[2], across);
    limits.depth = std::min(limits.depth / most * taps, 2 * limits.depth);
    limits.rows = 2 * limits.rows / (down * across);
    limits.task_rows /= 2 * down * across;
  }
  if (!correlation.is(Technique::winograd)) return limits;
  // Collecting the planes magnifies their rounding errors, so the sums are shorter.
  return {.depth = 64,
          .boxes_per_run = 32,
          .rows = 64,
          .columns = 128,
          // Each segment collects its own planes, which costs more than a short task does.
          .task_rows = correlation.sums_over_pixels ? 64 : 16,
          .planes = kPlanes,
          .panels_bytes = 4 << 20,
          .patch_bytes = 1 << 20,
          .sums_bytes = 3 << 20};
}

Triple cell_of(const Correlation& correlation, bool of_pixels, std::int64_t lanes) {
  if (correlation.is(Technique::narrow)) return {1, 1, of_pixels ? lanes : 1};
  if (correlation.has_phases() && of_pixels)
    return {1, correlation.phases[0], correlation.phases[1]};
  const std::int64_t side = !correlation.is(Technique::winograd) ? 1
                            : of_pixels                          ? kCellPixels
                                                                 : kCellTaps;
  return {1, side, side};
}

// An odd number of lines, so that rows do not compete for the same places in the cache.
std::int64_t padded(std::int64_t count, const TileShape& tile) {
  const std::int64_t line = kCacheLine / tile.itemsize;
  return (ceil_div(count, line) | 1) * line;
}

// Boxes of about equal size, with at most `limit` cells each. They are numbered in the memory order
// of the operand with these strides, so that it is read or written in long runs.
Boxes cut_into_boxes(const Correlation& correlation, bool of_pixels, const Triple& strides,
                     std::int64_t limit, std::int64_t lanes) {
  Boxes boxes{of_pixels ? correlation.pixels : correlation.taps,
              {},
              {0, 1, 2},
              cell_of(correlation, of_pixels, lanes)};
  const bool keeps_order = of_pixels && correlation.is(Technique::narrow);
  for (const int i : {0, 1, 0}) {
    Triple& order = boxes.order;
    if (!keeps_order && std::abs(strides[order[i]]) < std::abs(strides[order[i + 1]])) {
      std::swap(order[i], order[i + 1]);
    }
  }
  for (int axis = 2; axis >= 0; --axis) {
    const std::int64_t extent = ceil_div(boxes.extent[axis], boxes.cell[axis]);
    // Channels that do not all fit are cut into whole vectors.
    const std::int64_t unit =
        !of_pixels && axis == 0 && extent > limit && limit >= lanes ? lanes : 1;
    const std::int64_t parts = ceil_div(extent, limit / unit * unit);
    const std::int64_t cells = round_up(ceil_div(extent, parts), unit);
    boxes.full[axis] = cells * boxes.cell[axis];
    limit /= cells;
  }
  return boxes;
}

double estimated_cycles(const Correlation& correlation, const TileShape& tile) {
  const auto rows = static_cast<double>(product_of(correlation.rows()));
  const auto depth = static_cast<double>(product_of(correlation.depth())) /
                     static_cast<double>(correlation.phases[0] * correlation.phases[1]);
  const std::int64_t vectors = correlation.groups * ceil_div(correlation.columns, tile.lanes);
  // Two multiply-adds in a cycle, and four cycles to move a vector.
  return static_cast<double>(vectors) * (rows * depth / 2 + 4 * (rows + depth));
}

}  // namespace

Schedule::Schedule(const Correlation& correlation, const TileShape& tile, int most_threads)
    : correlation(correlation), grains(estimated_cycles(correlation, tile) / kGrainCycles) {
  threads = static_cast<int>(std::clamp<double>(grains, 1, most_threads));
  cut_depth(tile);
  cut_output(tile);
  patch = patch_for(rows.full, block_columns, tile);
  lay_out_scratch(tile);
}

Patch Schedule::patch_for(const Triple& row_box, std::int64_t columns,
                          const TileShape& tile) const {
  if (correlation.sums_over_pixels) return {correlation, depth.full, row_box, columns, tile};
  if (!correlation.has_phases()) return {correlation, row_box, depth.full, columns, tile};
  const auto [cells, places] = seen_by_image(correlation, {{}, row_box}, {{}, depth.full});
  return {correlation, cells.count, places.count, columns, tile};
}

void Schedule::cut_depth(const TileShape& tile) {
  const Limits limits = limits_of(correlation);
  const bool over_pixels = correlation.sums_over_pixels;
  depth =
      cut_into_boxes(correlation, over_pixels, correlation.right.axes, limits.depth, tile.lanes);
  if (correlation.has_phases()) depth.order = {1, 2, 0};
  boxes_per_run = limits.boxes_per_run;
  const std::int64_t task_rows =
      limits.task_rows * product_of(cell_of(correlation, !over_pixels, tile.lanes));
  const std::int64_t tasks = correlation.groups *
                             ceil_div(product_of(correlation.rows()), task_rows) *
                             ceil_div(correlation.columns, kTaskColumns);
  const double affordable =
      std::min(static_cast<double>(std::min(kTasksWanted / tasks, depth.count())), grains);
  // A power of two, which the usual thread counts divide.
  segments = 1;
  while (2 * tasks < kTasksWanted && static_cast<double>(2 * segments) <= affordable) segments *= 2;
}

void Schedule::cut_output(const TileShape& tile) {
  const Limits limits = limits_of(correlation);
  const std::int64_t deepest = depth.most_cells() * limits.planes;
  const std::int64_t widest =
      std::min(limits.columns,
               limits.panels_bytes / (deepest * tile.itemsize) / tile.columns * tile.columns);
  const std::int64_t fewest_across = ceil_div(correlation.columns, widest);

  // Try a few grids. Packing the panels costs about as much as this many more rows, starting a box
  // as a few more, and filling the patch as some more columns. Threads end part of a task apart,
  // and the more there are, the slower is the slowest.
  constexpr double kPanelRows = 16;
  constexpr double kBoxRows = 3;
  constexpr double kColumnsPerPatchElement = 12;
  const double straggle = threads > 1 ? std::min(threads / 8.0, 1.0) : 0;
  double least_cost = std::numeric_limits<double>::infinity();
  std::int64_t tasks = 1;
  for (std::int64_t across = fewest_across; across <= fewest_across * threads * 2; across *= 2) {
    const std::int64_t columns = round_up(ceil_div(correlation.columns, across), tile.columns);
    const std::int64_t strips =
        correlation.groups * segments * ceil_div(correlation.columns, columns);
    for (std::int64_t limit = limits.rows, tried = 0; limit > 0 && tried < 4; limit /= 2) {
      const Boxes boxes = cut_into_boxes(correlation, !correlation.sums_over_pixels,
                                         correlation.output.axes, limit, tile.lanes);
      const std::int64_t patch_size = patch_for(boxes.full, columns, tile).size;
      if (patch_size * tile.itemsize > limits.patch_bytes && limit > 1) continue;
      ++tried;
      const std::int64_t tallest = boxes.most_cells();
      const std::int64_t box_bytes = limits.planes * correlation.phases[0] * correlation.phases[1] *
                                     round_up(tallest, kTileRows) * columns * tile.itemsize;
      const std::int64_t fewest_down =
          ceil_div(boxes.count(), std::max<std::int64_t>(limits.sums_bytes / box_bytes, 1));
      const double patch_columns =
          kColumnsPerPatchElement *
          (static_cast<double>(patch_size) / static_cast<double>(tallest * deepest) +
           (correlation.is(Technique::winograd) ? 1 : 0));
      const std::int64_t fewest_waves = ceil_div<std::int64_t>(strips * fewest_down, threads);
      for (std::int64_t waves = fewest_waves; waves < fewest_waves + 8; ++waves) {
        const std::int64_t run = ceil_div(boxes.count(), waves * threads / strips);
        const std::int64_t count = strips * ceil_div(boxes.count(), run);
        const double height = static_cast<double>(round_up(tallest, kTileRows / 2)) + kBoxRows;
        const double cost =
            (static_cast<double>(ceil_div<std::int64_t>(count, threads)) + straggle) *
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
  sums_step =
      block_columns < line ? round_up(block_columns, tile.lanes) : padded(block_columns, tile);
  std::int64_t sums_rows = tallest;
  if (correlation.is(Technique::narrow)) {
    sums_rows = block_columns;
    sums_step = padded((rows.most_cells() + kTileRows) * tile.lanes, tile);
  }
  box_step = round_up(sums_rows * sums_step, line);
  const std::int64_t panels = round_up(block_columns, tile.columns) * depth.most_cells();
  std::int64_t spare = kTransposedColumns * tallest + tile.lanes;
  if (correlation.is(Technique::winograd)) {
    const bool over_pixels = correlation.sums_over_pixels;
    cell_step = padded((over_pixels ? rows : depth).full[0], tile);
    left_plane_step = padded((over_pixels ? depth : rows).most_cells() * cell_step, tile);
    right_plane_step = padded(panels, tile);
    sums_plane_step = padded(round_up(rows.most_cells(), kTileRows) * sums_step, tile);
    spare = std::max(spare, deepest * tile.columns);
  }

  thread_bytes = 0;
  const auto take = [&](std::int64_t count, std::int64_t itemsize) {
    return std::exchange(thread_bytes, thread_bytes + round_up(count * itemsize, kCacheLine));
  };
  take(correlation.is(Technique::winograd) ? kPlanes * right_plane_step : panels, tile.itemsize);
  patch_offset = take(patch.size, tile.itemsize);
  row_table_offset = take(rows.most_cells() + kTileRows, sizeof(std::int32_t));
  depth_table_offset = take(depth.most_cells() + kTileRows, sizeof(std::int32_t));
  cell_table_offset =
      take(std::max(rows.most_cells(), depth.most_cells()) + kTileRows, sizeof(std::int32_t));
  spare_offset = take(spare, tile.itemsize);
  left_planes_offset = take(kPlanes * left_plane_step, tile.itemsize);

  // With a single box of depth, each box of rows is complete before the next begins.
  const std::int64_t waiting = depth.count() > 1 ? boxes_per_task : 1;
  const bool has_runs = ceil_div(depth.count(), segments) > boxes_per_run;
  sums_planes_offset = take(waiting * kPlanes * sums_plane_step, tile.itemsize);
  const std::int64_t held = segments > 1                                       ? 0
                            : correlation.is(Technique::winograd) && !has_runs ? 1
                                                                               : waiting;
  sums_offset = take(held * box_step, tile.itemsize);
  totals_offset = take(has_runs ? waiting * box_step : 0, sizeof(double));
  partials_bytes =
      segments == 1 ? 0 : blocks() * segments * rows.count() * box_step * tile.itemsize;
}

}  // namespace nk::cpu
