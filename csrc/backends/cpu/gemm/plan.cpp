#include "backends/cpu/gemm/plan.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "core/dims.h"
#include "core/platform/platform.h"

namespace nk::cpu {
namespace {

// Segments bring a product up to about this many tasks.
constexpr std::int64_t kTasksWanted = 32;
constexpr std::int64_t kMaxSumsBytes = 2 << 20;
constexpr std::int64_t kMaxBlockColumns = 4096;
// With fewer, packing the left operand is a noticeable part of the work.
constexpr std::int64_t kColumnsPerPacking = 512;
// Whole tiles, and whole cache lines of a transposed operand.
constexpr std::int64_t kGroupRows = 48;
constexpr std::int64_t kWideSumsBytes = 2 << 10;

// The right operand's block takes half of the second-level cache, or less of a large one, which two
// threads may share.
std::int64_t right_block_bytes() {
  static const std::int64_t bytes = [] {
    const std::int64_t cache = platform::level_2_cache_bytes();
    return cache > 0 ? std::clamp<std::int64_t>(cache / 2, 128 << 10, 768 << 10) : 256 << 10;
  }();
  return bytes;
}

// The size of each of about `parts` equal parts.
std::int64_t part_size(std::int64_t extent, std::int64_t parts, std::int64_t multiple) {
  return round_up(ceil_div(extent, parts), multiple);
}

double estimated_cycles(const ProductShape& shape, const TileShape& tile) {
  constexpr double kCyclesPerProduct = 100;
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  // Two multiply-adds in a cycle, and two cycles to move a vector.
  const double vectors = m * n * k / 2 + 2 * (m * k + k * n + m * n);
  return static_cast<double>(shape.batch) *
         (kCyclesPerProduct + vectors / static_cast<double>(tile.lanes));
}

struct Limits {
  // No lane adds more than 512 products in a row, which bounds the error even when they are equal.
  std::int64_t block_depth;
  // The smallest task that still runs well.
  std::int64_t segment_depth;
  std::int64_t rows;
  std::int64_t columns;
};

Limits limits_of(Method method, const ProductShape& shape, const TileShape& tile) {
  switch (method) {
    case Method::stream: return {kStreams, shape.m == 1 ? 128 : 256, shape.m, 2048};
    case Method::shallow_tiles: return {64, 512, shape.m, 1024};
    case Method::dots: return {256 * tile.lanes, 2048, 24, shape.n};
    case Method::thin:
    case Method::tiles: break;
  }
  return {512, 512, 96, 128};
}

}  // namespace

bool packing_is_shared(const ProductShape& shape, const TileShape& tile) {
  constexpr std::int64_t kPasses = 4;
  const std::int64_t depth = std::min(shape.k, limits_of(Method::tiles, shape, tile).block_depth);
  return shape.n >= 2 * kColumnsPerPacking &&
         kPasses * right_block_bytes() <= depth * kColumnsPerPacking * tile.itemsize;
}

Plan::Plan(const ProductShape& shape, Method method, Packing packing, const TileShape& tile,
           int most_threads)
    : shape(shape), method(method), grains(estimated_cycles(shape, tile) / kGrainCycles) {
  threads = static_cast<int>(std::clamp<double>(grains, 1, most_threads));
  cut_depth(tile);
  cut_output(packing, tile);
  lay_out_scratch(packing, tile);
}

void Plan::cut_depth(const TileShape& tile) {
  const Limits limits = limits_of(method, shape, tile);
  const std::int64_t tasks =
      shape.batch * ceil_div(shape.m, limits.rows) * ceil_div(shape.n, limits.columns);
  const std::int64_t useful =
      std::min<std::int64_t>(kTasksWanted / tasks, shape.k / limits.segment_depth);
  const double affordable = std::min(static_cast<double>(useful), grains);
  // A power of two, which the usual thread counts divide.
  segments = 1;
  while (static_cast<double>(2 * segments) <= affordable) segments *= 2;
  segment_depth = segments == 1 ? shape.k : shape.k / segments / tile.lanes * tile.lanes;

  const std::int64_t deepest = shape.k - (segments - 1) * segment_depth;
  block_depth = part_size(deepest, ceil_div(deepest, limits.block_depth),
                          std::min(tile.lanes, limits.block_depth));
}

void Plan::cut_output(Packing packing, const TileShape& tile) {
  const std::int64_t panels = right_block_bytes() / (block_depth * tile.columns * tile.itemsize);
  const std::int64_t widest_pass =
      std::clamp(panels * tile.columns, tile.columns, kMaxBlockColumns);
  const std::int64_t widest = packing.left && method == Method::tiles
                                  ? std::max(widest_pass, kColumnsPerPacking)
                                  : widest_pass;
  // Dots are never cut into columns: a sum's rounding depends on its place in the strip.
  const std::int64_t fewest_across = method == Method::dots ? 1 : ceil_div(shape.n, widest);
  const std::int64_t most_across =
      method == Method::dots ? 1
                             : std::min(fewest_across + threads, ceil_div(shape.n, tile.columns));

  // Try a few grids. Bringing in a block's operands costs about as much as this many more rows and
  // columns, and the threads end some way apart, in tasks. Among many, a few share their core and
  // are much slower, which only short tasks make up for; but a stream needs its long rows.
  constexpr double kLeastStraggle = 0.1;
  constexpr double kMargin = 24;
  const double straggle = method == Method::stream
                              ? kLeastStraggle
                              : std::clamp((threads - 1) / 8.0, kLeastStraggle, 2.0);
  const std::int64_t products = shape.batch * segments;
  double least_cost = std::numeric_limits<double>::infinity();
  std::int64_t tasks = 1;
  for (std::int64_t across = fewest_across; across <= most_across; ++across) {
    const std::int64_t columns = std::min(shape.n, part_size(shape.n, across, tile.columns));
    // With several passes, a block keeps its left operand as well as its sums.
    const std::int64_t kept = method == Method::tiles && columns > widest_pass ? block_depth : 0;
    const std::int64_t tallest =
        kMaxSumsBytes / tile.itemsize / std::max(round_up(columns, tile.columns), kept);
    const std::int64_t strips = products * ceil_div(shape.n, columns);
    const std::int64_t fewest_down = ceil_div(shape.m, tallest);
    const std::int64_t fewest_waves = ceil_div<std::int64_t>(strips * fewest_down, threads);
    for (std::int64_t waves = fewest_waves; waves < fewest_waves + 8; ++waves) {
      const std::int64_t down = threads == 1 ? fewest_down : waves * threads / strips;
      const std::int64_t rows = std::min(shape.m, part_size(shape.m, down, kTileRows));
      const std::int64_t count = strips * ceil_div(shape.m, rows);
      const double cost = (static_cast<double>(ceil_div<std::int64_t>(count, threads)) + straggle) *
                          (static_cast<double>(rows) + kMargin) *
                          (static_cast<double>(columns) + kMargin);
      if (cost >= least_cost) continue;
      least_cost = cost;
      block_rows = rows;
      block_columns = columns;
      tasks = count;
    }
  }
  const bool has_passes = method != Method::dots && block_columns > widest_pass;
  pass_columns = has_passes
                     ? part_size(block_columns, ceil_div(block_columns, widest_pass), tile.columns)
                     : block_columns;
  threads = static_cast<int>(std::min<std::int64_t>(threads, tasks));
  const auto tasks_in_a_share = static_cast<double>(tasks) / 2 / grains;
  tasks_per_job = threads == 1 ? tasks : 1 + static_cast<std::int64_t>(tasks_in_a_share);
}

void Plan::lay_out_scratch(Packing packing, const TileShape& tile) {
  const std::int64_t line = kCacheLine / tile.itemsize;
  const auto bytes = [&](std::int64_t count) {
    return static_cast<std::size_t>(round_up(count, line) * tile.itemsize);
  };
  const std::int64_t deepest = std::min(shape.k, block_depth + tile.lanes);
  packed_step = in_odd_lines(deepest, tile.itemsize);
  sums_step = block_columns < line ? round_up(block_columns, tile.lanes)
                                   : in_odd_lines(block_columns, tile.itemsize);
  partials_step = round_up(shape.n, tile.lanes);
  // A group's sums should still be in the cache when the epilogue reads them.
  const bool is_wide = !packing.left && sums_step * tile.itemsize > kWideSumsBytes;
  // Short rows go by so fast that finding each group would count.
  const bool is_short = !packing.left && block_columns <= tile.lanes && shape.k <= 4 * tile.lanes;
  group_rows = std::min(block_rows, is_wide ? 2 * kTileRows : (is_short ? 5 : 1) * kGroupRows);

  const std::int64_t right = method == Method::dots
                                 ? block_columns * packed_step
                                 : round_up(pass_columns, tile.columns) * deepest;
  // With a single block of depth, each group is finished before the next begins.
  const std::int64_t sums = (shape.k > block_depth ? block_rows : group_rows) * sums_step;
  const bool has_runs = shape.k - (segments - 1) * segment_depth > kBlocksPerRun * block_depth;
  const std::int64_t packed_rows = pass_columns < block_columns ? block_rows : group_rows;
  right_offset = packing.left ? bytes(packed_rows * packed_step) : 0;
  sums_offset = right_offset + (packing.right ? bytes(right) : 0);
  totals_offset = sums_offset + (segments == 1 ? bytes(sums) : 0);
  thread_bytes = totals_offset + (has_runs ? 2 * bytes(block_rows * block_columns) : 0);
  partials_bytes = segments == 1 ? 0 : bytes(shape.batch * segments * shape.m * partials_step);
}

}  // namespace nk::cpu
