#include "backends/cpu/conv/schedule.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/cpu/conv/transfer.h"
#include "backends/cpu/runtime/thread_pool.h"

// A schedule takes three decisions in turn: how many threads the work repays (estimated_cycles),
// how to cut the depth (cut_depth), and which grid over the output ends soonest (cut_output).
// Constants marked empirical are tuned, not derived: time the convolutions after changing one.
namespace nk::cpu {
namespace {

// Segments bring a correlation up to about this many tasks. It is fixed, so that the rounding does
// not depend on the number of threads. Empirical.
constexpr std::int64_t kTasksWanted = 32;
// The width of the smallest task that still runs well. Empirical.
constexpr std::int64_t kTaskColumns = 64;

// The largest pieces of work. Rows and depth count tiles (see Boxes). The first two bound the
// rounding error, and the rest are empirical.
struct Limits {
  // Of a box. No lane adds more products in a row, which bounds the error even when they are equal.
  std::int64_t depth = 512;
  std::int64_t boxes_per_run = kBlocksPerRun;
  // Of a box, and of a strip.
  std::int64_t rows = 256;
  std::int64_t columns = 512;
  // Of the smallest task that still runs well.
  std::int64_t task_rows = 288;
  // The matrix products that each box takes.
  std::int64_t planes = 1;
  // A thread's scratch, so that it stays in cache: the packed right operand, the copied part of the
  // image, and the sums of a task.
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
  // The inverse transform magnifies rounding errors, so the sums are shorter.
  return {.depth = 64,
          .boxes_per_run = 32,
          .rows = 64,
          .columns = 128,
          // Each segment has its own inverse transform, which costs more than a short task does.
          .task_rows = correlation.sums_over_pixels ? 64 : 16,
          .planes = kPlanes,
          .panels_bytes = 4 << 20,
          .patch_bytes = 1 << 20,
          .sums_bytes = 3 << 20};
}

Triple tile_of(const Correlation& correlation, bool of_pixels, std::int64_t lanes) {
  if (correlation.is(Technique::narrow)) return {1, 1, of_pixels ? lanes : 1};
  if (correlation.has_phases() && of_pixels)
    return {1, correlation.phases[0], correlation.phases[1]};
  const std::int64_t side = !correlation.is(Technique::winograd) ? 1
                            : of_pixels                          ? kOutputTileSide
                                                                 : kFilterSide;
  return {1, side, side};
}

// Boxes of about equal size, with at most `limit` tiles each. They are numbered in the memory order
// of the operand with these strides, so that it is read or written in long runs.
Boxes cut_into_boxes(const Correlation& correlation, bool of_pixels, const Triple& strides,
                     std::int64_t limit, std::int64_t lanes) {
  Boxes boxes{of_pixels ? correlation.pixels : correlation.taps,
              {},
              {0, 1, 2},
              tile_of(correlation, of_pixels, lanes)};
  const bool keeps_order = of_pixels && correlation.is(Technique::narrow);
  for (const int i : {0, 1, 0}) {
    Triple& order = boxes.order;
    if (!keeps_order && std::abs(strides[order[i]]) < std::abs(strides[order[i + 1]])) {
      std::swap(order[i], order[i + 1]);
    }
  }
  for (int axis = 2; axis >= 0; --axis) {
    const std::int64_t extent = ceil_div(boxes.extent[axis], boxes.tile[axis]);
    // Channels that do not all fit are cut into whole vectors.
    const std::int64_t unit =
        !of_pixels && axis == 0 && extent > limit && limit >= lanes ? lanes : 1;
    const std::int64_t parts = ceil_div(extent, limit / unit * unit);
    const std::int64_t tiles = round_up(ceil_div(extent, parts), unit);
    boxes.full[axis] = tiles * boxes.tile[axis];
    limit /= tiles;
  }
  return boxes;
}

// On one core, roughly: it decides only how far the work is shared out. Each vector of columns
// takes rows * depth multiply-adds, and moves `depth` vectors in and `rows` out. Winograd's saving
// is ignored.
double estimated_cycles(const Correlation& correlation, const TileShape& microtile) {
  // The peak of a core with two FMA units.
  constexpr double kMultiplyAddsPerCycle = 2;
  // Empirical.
  constexpr double kCyclesPerMove = 4;
  const auto rows = static_cast<double>(product_of(correlation.rows()));
  const auto depth = static_cast<double>(product_of(correlation.depth())) /
                     static_cast<double>(correlation.phases[0] * correlation.phases[1]);
  const std::int64_t vectors = correlation.groups * ceil_div(correlation.columns, microtile.lanes);
  return static_cast<double>(vectors) *
         (rows * depth / kMultiplyAddsPerCycle + kCyclesPerMove * (rows + depth));
}

// Grids are compared by a time whose unit is one sum, of one row and one column, over a task's
// depth. So a task takes rows * columns, and each overhead counts as the further rows or columns
// whose arithmetic would take as long. All of these are empirical.

// Packing a task's panels, in rows. This favours tall tasks.
constexpr double kPanelRows = 16;
// Starting a box, in rows. This favours large boxes.
constexpr double kBoxRows = 3;
// Copying one element into the patch, in multiply-adds of single numbers. Each strip copies the
// image again, so this favours wide strips.
constexpr double kColumnsPerPatchElement = 12;
// Threads end part of a task apart, and the slowest of this many a whole task late. This favours
// short tasks.
constexpr double kThreadsPerLateTask = 8;

// The search tries this many sizes of box, and for each this many numbers of waves.
constexpr int kBoxSizesTried = 4;
constexpr int kWaveCountsTried = 8;

// The cost of filling the patch, in columns. `products` is a box's multiply-adds for one column.
double patch_cost(const Correlation& correlation, std::int64_t patch_size, std::int64_t products) {
  // Winograd's transform then writes one element for each of them.
  const double transformed = correlation.is(Technique::winograd) ? 1 : 0;
  return kColumnsPerPatchElement *
         (static_cast<double>(patch_size) / static_cast<double>(products) + transformed);
}

// Until the last thread ends, in the length of one task. A wave is one task for each thread.
double elapsed_tasks(std::int64_t tasks, int threads) {
  const double lateness = threads > 1 ? std::min(threads / kThreadsPerLateTask, 1.0) : 0;
  return static_cast<double>(ceil_div<std::int64_t>(tasks, threads)) + lateness;
}

// The cost of a task's boxes, in rows. The microkernel computes whole or half microtiles.
double rows_cost(std::int64_t boxes, std::int64_t box_rows) {
  const double height = static_cast<double>(round_up(box_rows, kTileRows / 2)) + kBoxRows;
  return static_cast<double>(boxes) * height + kPanelRows;
}

}  // namespace

Schedule::Schedule(const Correlation& correlation, const TileShape& microtile, int most_threads)
    : correlation(correlation), grains(estimated_cycles(correlation, microtile) / kGrainCycles) {
  threads = static_cast<int>(std::clamp<double>(grains, 1, most_threads));
  cut_depth(microtile);
  cut_output(microtile);
  patch = patch_for(rows.full, strip_columns, microtile);
  lay_out_scratch(microtile);
}

Patch Schedule::patch_for(const Triple& row_box, std::int64_t columns,
                          const TileShape& microtile) const {
  if (correlation.sums_over_pixels) return {correlation, depth.full, row_box, columns, microtile};
  if (!correlation.has_phases()) return {correlation, row_box, depth.full, columns, microtile};
  const auto [tiles, places] = seen_by_image(correlation, {{}, row_box}, {{}, depth.full});
  return {correlation, tiles.count, places.count, columns, microtile};
}

void Schedule::cut_depth(const TileShape& microtile) {
  const Limits limits = limits_of(correlation);
  const bool over_pixels = correlation.sums_over_pixels;
  depth = cut_into_boxes(correlation, over_pixels, correlation.right.axes, limits.depth,
                         microtile.lanes);
  if (correlation.has_phases()) depth.order = {1, 2, 0};
  boxes_per_run = limits.boxes_per_run;
  const std::int64_t task_rows =
      limits.task_rows * product_of(tile_of(correlation, !over_pixels, microtile.lanes));
  const std::int64_t tasks = correlation.groups *
                             ceil_div(product_of(correlation.rows()), task_rows) *
                             ceil_div(correlation.columns, kTaskColumns);
  // A segment needs a box of depth and a grain of work.
  const double affordable =
      std::min(static_cast<double>(std::min(kTasksWanted / tasks, depth.count())), grains);
  // A power of two, which the usual thread counts divide.
  segments = 1;
  while (2 * tasks < kTasksWanted && static_cast<double>(2 * segments) <= affordable) segments *= 2;
}

void Schedule::cut_output(const TileShape& microtile) {
  const Limits limits = limits_of(correlation);
  const std::int64_t deepest = depth.most_tiles() * limits.planes;
  const std::int64_t widest =
      std::min(limits.columns, limits.panels_bytes / (deepest * microtile.itemsize) /
                                   microtile.columns * microtile.columns);
  const std::int64_t fewest_across = ceil_div(correlation.columns, widest);

  // Halve the strips, halve the boxes, and shorten the tasks a wave at a time. The cheapest wins.
  double least_cost = std::numeric_limits<double>::infinity();
  std::int64_t tasks = 1;
  for (std::int64_t across = fewest_across; across <= fewest_across * threads * 2; across *= 2) {
    const std::int64_t columns = round_up(ceil_div(correlation.columns, across), microtile.columns);
    const std::int64_t tasks_across =
        correlation.groups * segments * ceil_div(correlation.columns, columns);
    for (std::int64_t limit = limits.rows, tried = 0; limit > 0 && tried < kBoxSizesTried;
         limit /= 2) {
      const Boxes boxes = cut_into_boxes(correlation, !correlation.sums_over_pixels,
                                         correlation.output.axes, limit, microtile.lanes);
      const std::int64_t patch_size = patch_for(boxes.full, columns, microtile).size;
      if (patch_size * microtile.itemsize > limits.patch_bytes && limit > 1) continue;
      ++tried;
      const std::int64_t tallest = boxes.most_tiles();
      const std::int64_t box_bytes = limits.planes * correlation.phases[0] * correlation.phases[1] *
                                     round_up(tallest, kTileRows) * columns * microtile.itemsize;
      const std::int64_t fewest_down =
          ceil_div(boxes.count(), std::max<std::int64_t>(limits.sums_bytes / box_bytes, 1));
      const double width =
          static_cast<double>(columns) + patch_cost(correlation, patch_size, tallest * deepest);
      const std::int64_t fewest_waves = ceil_div<std::int64_t>(tasks_across * fewest_down, threads);
      for (std::int64_t waves = fewest_waves; waves < fewest_waves + kWaveCountsTried; ++waves) {
        const std::int64_t run = ceil_div(boxes.count(), waves * threads / tasks_across);
        const std::int64_t count = tasks_across * ceil_div(boxes.count(), run);
        const double cost = elapsed_tasks(count, threads) * rows_cost(run, tallest) * width;
        if (cost >= least_cost) continue;
        least_cost = cost;
        rows = boxes;
        strip_columns = std::min(columns, correlation.columns);
        boxes_per_task = run;
        tasks = count;
      }
    }
  }
  threads = static_cast<int>(std::min<std::int64_t>(threads, tasks));
}

void Schedule::lay_out_scratch(const TileShape& microtile) {
  const std::int64_t line = kCacheLine / microtile.itemsize;
  const std::int64_t tallest = round_up(product_of(rows.full), kTileRows);
  const std::int64_t deepest = product_of(depth.full);
  sums_step = strip_columns < line ? round_up(strip_columns, microtile.lanes)
                                   : in_odd_lines(strip_columns, microtile.itemsize);
  std::int64_t sums_rows = tallest;
  if (correlation.is(Technique::narrow)) {
    sums_rows = strip_columns;
    sums_step = in_odd_lines((rows.most_tiles() + kTileRows) * microtile.lanes, microtile.itemsize);
  }
  box_step = round_up(sums_rows * sums_step, line);
  const std::int64_t panels = round_up(strip_columns, microtile.columns) * depth.most_tiles();
  std::int64_t spare = kTransposedColumns * tallest + microtile.lanes;
  if (correlation.is(Technique::winograd)) {
    const bool over_pixels = correlation.sums_over_pixels;
    tile_step = in_odd_lines((over_pixels ? rows : depth).full[0], microtile.itemsize);
    left_plane_step =
        in_odd_lines((over_pixels ? depth : rows).most_tiles() * tile_step, microtile.itemsize);
    right_plane_step = in_odd_lines(panels, microtile.itemsize);
    sums_plane_step =
        in_odd_lines(round_up(rows.most_tiles(), kTileRows) * sums_step, microtile.itemsize);
    spare = std::max(spare, deepest * microtile.columns);
  }

  thread_bytes = 0;
  const auto take = [&](std::int64_t count, std::int64_t itemsize) {
    return std::exchange(thread_bytes, thread_bytes + round_up(count * itemsize, kCacheLine));
  };
  take(correlation.is(Technique::winograd) ? kPlanes * right_plane_step : panels,
       microtile.itemsize);
  patch_offset = take(patch.size, microtile.itemsize);
  row_table_offset = take(rows.most_tiles() + kTileRows, sizeof(std::int32_t));
  depth_table_offset = take(depth.most_tiles() + kTileRows, sizeof(std::int32_t));
  tile_table_offset =
      take(std::max(rows.most_tiles(), depth.most_tiles()) + kTileRows, sizeof(std::int32_t));
  spare_offset = take(spare, microtile.itemsize);
  left_planes_offset = take(kPlanes * left_plane_step, microtile.itemsize);

  // With a single box of depth, each box of rows is complete before the next begins.
  const std::int64_t waiting = depth.count() > 1 ? boxes_per_task : 1;
  const bool has_runs = ceil_div(depth.count(), segments) > boxes_per_run;
  sums_planes_offset = take(waiting * kPlanes * sums_plane_step, microtile.itemsize);
  const std::int64_t held = segments > 1                                       ? 0
                            : correlation.is(Technique::winograd) && !has_runs ? 1
                                                                               : waiting;
  sums_offset = take(held * box_step, microtile.itemsize);
  totals_offset = take(has_runs ? waiting * box_step : 0, sizeof(double));
  partials_bytes =
      segments == 1 ? 0 : strips() * segments * rows.count() * box_step * microtile.itemsize;
}

}  // namespace nk::cpu
