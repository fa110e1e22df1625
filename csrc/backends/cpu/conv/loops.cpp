#include "backends/cpu/conv/loops.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/thread_pool.h"

// From the outside in: tasks; boxes of depth, for each of which the panels stay in the second-level
// cache; and boxes of rows, each with its patch. Each thread packs for itself, so that no task
// waits for another.

namespace nk::cpu {
namespace {

// One group's block of columns, on one thread.
struct Block {
  const Schedule& schedule;
  const ConvolutionRoutines& routines;
  Operands operands;
  Range columns;
  std::byte* scratch;

  std::int64_t box_bytes() const { return schedule.box_step * routines.tile.itemsize; }

  void deliver(const Box& box, std::byte* sums) const {
    deliver_sums(routines, operands, schedule.correlation, schedule.rows, box, columns,
                 {sums, schedule.sums_step}, scratch + schedule.spare_offset);
  }

  // Both ranges count boxes. Delivers the sums if `depth` is all there is, and else leaves them.
  void sum_over(Range rows, Range depth, std::byte* sums) const {
    const bool delivers = schedule.segments == 1;
    // Doubles have digits to spare.
    if (depth.count <= kBlocksPerRun || routines.tile.itemsize == sizeof(double)) {
      return sum_run(rows, depth, sums, delivers);
    }
    const std::int64_t count = rows.count * schedule.box_step;
    auto* totals = reinterpret_cast<double*>(scratch + schedule.totals_offset);
    auto* values = reinterpret_cast<float*>(sums);
    std::fill_n(totals, count, 0);
    std::fill_n(values, count, 0);
    for (std::int64_t first = depth.first; first < depth.end(); first += kBlocksPerRun) {
      sum_run(rows, {first, std::min(kBlocksPerRun, depth.end() - first)}, sums, false);
      for (std::int64_t i = 0; i < count; ++i) totals[i] += values[i];
    }
    std::copy_n(totals, count, values);
    for (std::int64_t i = 0; delivers && i < rows.count; ++i) {
      deliver(schedule.rows[rows.first + i], sums + i * box_bytes());
    }
  }

  void sum_run(Range rows, Range depth, std::byte* sums, bool delivers) const {
    const Correlation& correlation = schedule.correlation;
    const Patch& patch = schedule.patch;
    const bool over_pixels = correlation.sums_over_pixels;
    auto* row_offsets = reinterpret_cast<std::int32_t*>(scratch + schedule.row_table_offset);
    auto* depth_offsets = reinterpret_cast<std::int32_t*>(scratch + schedule.depth_table_offset);
    const auto multiply =
        correlation.is_depthwise ? routines.multiply_depthwise : routines.multiply;
    Triple listed{};
    for (std::int64_t k = depth.first; k < depth.end(); ++k) {
      const Box deep = schedule.depth[k];
      pack_right(routines, scratch, operands.right, correlation.right, schedule.depth, deep,
                 columns);
      list_offsets(depth_offsets, schedule.depth, deep,
                   over_pixels ? patch.pixel_strides : patch.tap_strides);
      for (std::int64_t i = 0; i < rows.count; ++i) {
        const Box box = schedule.rows[rows.first + i];
        if (std::exchange(listed, box.count) != box.count) {
          list_offsets(row_offsets, schedule.rows, box,
                       over_pixels ? patch.tap_strides : patch.pixel_strides);
        }
        const std::byte* origin =
            patch.fill(routines, correlation, scratch + schedule.patch_offset, operands.image,
                       over_pixels ? deep : box, over_pixels ? box : deep, columns);
        std::byte* own = delivers && depth.count == 1 ? sums : sums + i * box_bytes();
        multiply({box.size(),
                  round_up(columns.count, routines.tile.lanes),
                  deep.size(),
                  origin,
                  row_offsets,
                  depth_offsets,
                  scratch,
                  {own, schedule.sums_step},
                  k > depth.first});
        if (delivers && k + 1 == depth.end()) deliver(box, own);
      }
    }
  }
};

}  // namespace

void correlate(const Schedule& schedule, const ConvolutionRoutines& routines,
               const Operands& operands, std::byte* scratch) {
  const Correlation& correlation = schedule.correlation;
  const std::int64_t across = ceil_div(correlation.columns, schedule.block_columns);
  const std::int64_t blocks = correlation.groups * across;
  const std::int64_t segments = schedule.segments;
  const std::int64_t boxes = schedule.rows.count();
  const std::int64_t down = ceil_div(boxes, schedule.boxes_per_task);

  const auto block_at = [&](std::int64_t index, int slot) {
    const std::int64_t first = index % across * schedule.block_columns;
    return Block{schedule,
                 routines,
                 operands_of_group(operands, correlation, index / across, routines.storage_size),
                 {first, std::min(schedule.block_columns, correlation.columns - first)},
                 scratch + schedule.partials_bytes + slot * schedule.thread_bytes};
  };
  const auto partial_at = [&](std::int64_t block, std::int64_t segment, std::int64_t box) {
    const std::int64_t index = (block * boxes + box) + segment * blocks * boxes;
    return scratch + index * schedule.box_step * routines.tile.itemsize;
  };

  parallel_for(segments * down * blocks, schedule.threads, [&](std::int64_t task, int slot) {
    const Block block = block_at(task % blocks, slot);
    const std::int64_t box = task / blocks % down * schedule.boxes_per_task;
    const std::int64_t segment = task / blocks / down;
    const std::int64_t first = schedule.depth.count() * segment / segments;
    const std::int64_t last = schedule.depth.count() * (segment + 1) / segments;
    block.sum_over({box, std::min(schedule.boxes_per_task, boxes - box)}, {first, last - first},
                   segments == 1 ? block.scratch + schedule.sums_offset
                                 : partial_at(task % blocks, segment, box));
  });
  if (segments == 1) return;

  parallel_for(blocks * boxes, schedule.threads, [&](std::int64_t task, int slot) {
    const Block block = block_at(task / boxes, slot);
    const Box box = schedule.rows[task % boxes];
    std::byte* sums = partial_at(task / boxes, 0, task % boxes);
    for (std::int64_t row = 0; row < box.size(); ++row) {
      routines.add_up(sums + row * schedule.sums_step * routines.tile.itemsize,
                      round_up(block.columns.count, routines.tile.lanes), segments,
                      blocks * boxes * schedule.box_step);
    }
    block.deliver(box, sums);
  });
}

}  // namespace nk::cpu
