#include "backends/cpu/conv/loops.h"

#include <algorithm>

#include "backends/cpu/conv/column_strip.h"
#include "backends/cpu/runtime/thread_pool.h"

namespace nk::cpu {
namespace {

ColumnStrip strip_of(const Schedule& schedule, const ConvolutionRoutines& routines,
                     const Operands& operands, std::byte* scratch, std::int64_t index, int slot) {
  const Correlation& correlation = schedule.correlation;
  const std::int64_t across = schedule.strips_across();
  const std::int64_t first = index % across * schedule.strip_columns;
  return {schedule,
          routines,
          operands_of_group(operands, correlation, index / across, routines.storage_size),
          {first, std::min(schedule.strip_columns, correlation.columns - first)},
          scratch + schedule.partials_bytes + slot * schedule.thread_bytes};
}

}  // namespace

void keep_panels(const Schedule& schedule, const ConvolutionRoutines& routines, std::byte* right,
                 std::byte* scratch, std::byte* kept_panels) {
  const std::int64_t boxes = schedule.depth.count();
  parallel_for(schedule.strips() * boxes, schedule.threads, [&](std::int64_t task, int slot) {
    strip_of(schedule, routines, {.right = right}, scratch, task / boxes, slot)
        .make_panels(schedule.depth[task % boxes], kept_panels + task * schedule.panels_bytes());
  });
}

void correlate(const Schedule& schedule, const ConvolutionRoutines& routines,
               const Operands& operands, std::byte* scratch, const std::byte* kept_panels) {
  const Correlation& correlation = schedule.correlation;
  const std::int64_t strips = schedule.strips();
  const std::int64_t segments = schedule.segments;
  const std::int64_t boxes = schedule.rows.count();
  const std::int64_t down = ceil_div(boxes, schedule.boxes_per_task);

  const auto strip_at = [&](std::int64_t index, int slot) {
    ColumnStrip strip = strip_of(schedule, routines, operands, scratch, index, slot);
    if (kept_panels != nullptr)
      strip.kept_panels = kept_panels + index * schedule.depth.count() * schedule.panels_bytes();
    return strip;
  };
  const auto partial_at = [&](std::int64_t strip, std::int64_t segment, std::int64_t box) {
    const std::int64_t index = (strip * boxes + box) + segment * strips * boxes;
    return scratch + index * schedule.box_step * routines.microtile.itemsize;
  };

  parallel_for(segments * down * strips, schedule.threads, [&](std::int64_t task, int slot) {
    const ColumnStrip strip = strip_at(task % strips, slot);
    const std::int64_t box = task / strips % down * schedule.boxes_per_task;
    const std::int64_t segment = task / strips / down;
    const std::int64_t first = schedule.depth.count() * segment / segments;
    const std::int64_t last = schedule.depth.count() * (segment + 1) / segments;
    strip.sum_over({box, std::min(schedule.boxes_per_task, boxes - box)}, {first, last - first},
                   segments == 1 ? strip.scratch + schedule.sums_offset
                                 : partial_at(task % strips, segment, box));
  });
  if (segments == 1) return;

  parallel_for(strips * boxes, schedule.threads, [&](std::int64_t task, int slot) {
    const ColumnStrip strip = strip_at(task / boxes, slot);
    const Box box = schedule.rows[task % boxes];
    std::byte* sums = partial_at(task / boxes, 0, task % boxes);
    std::int64_t height = schedule.rows.padded(box).size();
    std::int64_t width = strip.columns.count;
    if (correlation.is(Technique::narrow)) std::swap(height, width);
    for (std::int64_t row = 0; row < height; ++row) {
      routines.add_up(sums + row * schedule.sums_step * routines.microtile.itemsize,
                      round_up(width, routines.microtile.lanes), segments,
                      strips * boxes * schedule.box_step);
    }
    strip.deliver(box, sums);
  });
}

}  // namespace nk::cpu
