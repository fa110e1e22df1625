#include <array>
#include <utility>

#include "backends/cpu/conv/column_strip.h"

// All the phases of a strided gradient share one patch and one set of panels, and their sums
// interleave in scratch. So the filter is read, and the output written, in runs without gaps.

namespace nk::cpu {
namespace {

// How many places of the image the taps reach along an axis.
std::int64_t reach_of(const Correlation& correlation, int axis) {
  return ceil_div(correlation.lead[axis] + correlation.taps[axis + 1], correlation.phases[axis]);
}

// For the panels' order, in which each tap is a run of channels.
void list_taps(std::int32_t* offsets, const Correlation& correlation, std::int64_t channels,
               const Triple& strides) {
  for (std::int64_t r = 0; r < correlation.taps[1]; ++r) {
    for (std::int64_t s = 0; s < correlation.taps[2]; ++s) {
      const std::int64_t first = (r + correlation.lead[0]) / correlation.phases[0] * strides[1] +
                                 (s + correlation.lead[1]) / correlation.phases[1] * strides[2];
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        *offsets++ = static_cast<std::int32_t>(first + channel * strides[0]);
      }
    }
  }
}

// The runs of depth that reach one pixel of each tile. Returns their end.
Range* list_runs(Range* runs, const Correlation& correlation, Pair phase, std::int64_t channels) {
  const auto first_tap = [&](int axis) {
    const std::int64_t tap = phase[axis] - correlation.lead[axis];
    return tap < 0 ? tap + correlation.phases[axis] : tap;
  };
  for (std::int64_t r = first_tap(0); r < correlation.taps[1]; r += correlation.phases[0]) {
    for (std::int64_t s = first_tap(1); s < correlation.taps[2]; s += correlation.phases[1]) {
      *runs++ = {(r * correlation.taps[2] + s) * channels, channels};
    }
  }
  return runs;
}

}  // namespace

std::pair<Box, Box> seen_by_image(const Correlation& correlation, const Box& pixels,
                                  const Box& taps) {
  Box tiles = pixels;
  Box places = taps;
  for (int axis = 0; axis < 2; ++axis) {
    tiles.first[axis + 1] /= correlation.phases[axis];
    tiles.count[axis + 1] = ceil_div(tiles.count[axis + 1], correlation.phases[axis]);
    places.count[axis + 1] = reach_of(correlation, axis);
  }
  return {tiles, places};
}

void ColumnStrip::sum_in_phases(Range rows, Range depth, std::byte* sums, bool delivers) const {
  const Correlation& correlation = schedule.correlation;
  const Patch& patch = schedule.patch;
  const auto multiply =
      correlation.is(Technique::depthwise) ? routines.multiply_depthwise : routines.multiply;
  std::int32_t* row_offsets = table(schedule.row_table_offset);
  std::int32_t* depth_offsets = table(schedule.depth_table_offset);
  std::int32_t* sum_offsets = table(schedule.tile_table_offset);
  std::array<Range, kMostPhasedTaps> runs;
  for (std::int64_t k = depth.first; k < depth.end(); ++k) {
    const Box deep = schedule.depth[k];
    make_panels(deep, scratch);
    list_taps(depth_offsets, correlation, deep.count[0], patch.tap_strides);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const Box box = schedule.rows[rows.first + i];
      const auto [tiles, places] = seen_by_image(correlation, box, deep);
      std::byte* own = delivers && depth.count == 1 ? sums : sums + i * box_bytes();
      std::byte* output = delivers ? place_in_output(box) : nullptr;
      const Triple strides = output != nullptr
                                 ? correlation.output.axes
                                 : schedule.rows.dense_strides(box, schedule.sums_step);
      list_offsets(row_offsets, schedule.rows, tiles, patch.pixel_strides);
      list_offsets(sum_offsets, schedule.rows, tiles, times(strides, schedule.rows.tile));
      PatchProduct product{
          .rows = tiles.size(),
          .columns = round_up(columns.count, routines.microtile.lanes),
          .depth = deep.size(),
          .patch = patch.fill(routines, correlation, scratch + schedule.patch_offset,
                              operands.image, tiles, places, columns),
          .row_offsets = row_offsets,
          .depth_offsets = depth_offsets,
          .panels = scratch,
          .adds = k > depth.first,
          .sum_offsets = sum_offsets};
      for (std::int64_t down = 0; down < correlation.phases[0]; ++down) {
        for (std::int64_t across = 0; across < correlation.phases[1]; ++across) {
          product.runs = {runs.data(),
                          list_runs(runs.data(), correlation, {down, across}, deep.count[0])};
          product.sums.data = (output != nullptr ? output : own) +
                              dot({0, down, across}, strides) * routines.microtile.itemsize;
          multiply(product);
        }
      }
      if (delivers && output == nullptr && k + 1 == depth.end()) deliver(box, own);
    }
  }
}

}  // namespace nk::cpu
