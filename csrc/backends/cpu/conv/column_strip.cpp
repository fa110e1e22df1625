#include "backends/cpu/conv/column_strip.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

// From the outside in: boxes of depth, for each of which the panels stay in the cache; and boxes of
// rows, each with its patch. Each thread packs for itself, so that no task waits for another.

namespace nk::cpu {

void ColumnStrip::deliver(const Box& box, std::byte* sums) const {
  deliver_sums(routines, operands, schedule.correlation, schedule.rows, box, columns,
               {sums, schedule.sums_step}, scratch + schedule.spare_offset);
}

void ColumnStrip::make_panels(const Box& deep, std::byte* panels) const {
  const Correlation& correlation = schedule.correlation;
  if (correlation.is(Technique::winograd)) return transform_right(deep, panels);
  pack_right(routines, panels, operands.right, correlation.right, schedule.depth, deep, columns);
}

const std::byte* ColumnStrip::panels_of(std::int64_t depth_box) const {
  if (kept_panels != nullptr) return kept_panels + depth_box * schedule.panels_bytes();
  make_panels(schedule.depth[depth_box], scratch);
  return scratch;
}

std::byte* ColumnStrip::place_in_output(const Box& box) const {
  const Layout& layout = schedule.correlation.output;
  if (!operands.is_plain || layout.column != 1 || columns.count % routines.microtile.lanes != 0 ||
      schedule.correlation.is(Technique::narrow) || schedule.rows.padded(box).count != box.count) {
    return nullptr;
  }
  std::int64_t span = 0;
  for (int i = 0; i < 3; ++i) span += box.count[i] * std::abs(layout.axes[i]);
  // Offsets have 32 bits, and list_offsets doubles its last step.
  if (span > std::numeric_limits<std::int32_t>::max() / 2) return nullptr;
  return operands.output + (dot(box.first, layout.axes) + columns.first) * routines.storage_size;
}

void ColumnStrip::sum_over(Range rows, Range depth, std::byte* sums) const {
  const bool delivers = schedule.segments == 1;
  const std::int64_t run = schedule.boxes_per_run;
  // Doubles have digits to spare.
  if (depth.count <= run || routines.microtile.itemsize == sizeof(double)) {
    return sum_run(rows, depth, sums, delivers);
  }
  const std::int64_t count = rows.count * schedule.box_step;
  auto* totals = reinterpret_cast<double*>(scratch + schedule.totals_offset);
  auto* values = reinterpret_cast<float*>(sums);
  std::fill_n(totals, count, 0);
  std::fill_n(values, count, 0);
  for (std::int64_t first = depth.first; first < depth.end(); first += run) {
    sum_run(rows, {first, std::min(run, depth.end() - first)}, sums, false);
    for (std::int64_t i = 0; i < count; ++i) totals[i] += values[i];
  }
  std::copy_n(totals, count, values);
  for (std::int64_t i = 0; delivers && i < rows.count; ++i) {
    deliver(schedule.rows[rows.first + i], sums + i * box_bytes());
  }
}

void ColumnStrip::sum_run(Range rows, Range depth, std::byte* sums, bool delivers) const {
  if (schedule.correlation.is(Technique::winograd))
    return sum_in_planes(rows, depth, sums, delivers);
  if (schedule.correlation.has_phases()) return sum_in_phases(rows, depth, sums, delivers);
  sum_directly(rows, depth, sums, delivers);
}

void ColumnStrip::sum_directly(Range rows, Range depth, std::byte* sums, bool delivers) const {
  const Correlation& correlation = schedule.correlation;
  const Patch& patch = schedule.patch;
  const bool over_pixels = correlation.sums_over_pixels;
  std::int32_t* row_offsets = table(schedule.row_table_offset);
  std::int32_t* depth_offsets = table(schedule.depth_table_offset);
  std::int32_t* sum_offsets = table(schedule.tile_table_offset);
  const bool is_narrow = correlation.is(Technique::narrow);
  const auto multiply = is_narrow                              ? routines.multiply_narrow
                        : correlation.is(Technique::depthwise) ? routines.multiply_depthwise
                                                               : routines.multiply;
  const std::int64_t width =
      is_narrow ? columns.count : round_up(columns.count, routines.microtile.lanes);
  Triple listed{};
  for (std::int64_t k = depth.first; k < depth.end(); ++k) {
    const Box deep = schedule.depth[k];
    const std::byte* panels = panels_of(k);
    list_offsets(depth_offsets, schedule.depth, deep,
                 over_pixels ? patch.pixel_strides : patch.tap_strides);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const Box box = schedule.rows[rows.first + i];
      const Box tiles = schedule.rows.in_tiles(box);
      if (std::exchange(listed, tiles.count) != tiles.count) {
        list_offsets(
            row_offsets, schedule.rows, tiles,
            times(over_pixels ? patch.tap_strides : patch.pixel_strides, schedule.rows.tile));
      }
      const std::byte* origin = patch.fill(
          routines, correlation, scratch + schedule.patch_offset, operands.image,
          over_pixels ? deep : schedule.rows.padded(box), over_pixels ? box : deep, columns);
      std::byte* own = delivers && depth.count == 1 ? sums : sums + i * box_bytes();
      std::byte* output = delivers ? place_in_output(box) : nullptr;
      if (output != nullptr) list_offsets(sum_offsets, schedule.rows, box, correlation.output.axes);
      multiply({tiles.size(),
                width,
                deep.size(),
                origin,
                row_offsets,
                depth_offsets,
                panels,
                {output != nullptr ? output : own, schedule.sums_step},
                k > depth.first,
                output != nullptr ? sum_offsets : nullptr,
                {},
                fetches_panels(i) ? schedule.panels_bytes() / routines.microtile.itemsize : 0});
      if (delivers && output == nullptr && k + 1 == depth.end()) deliver(box, own);
    }
  }
}

void ColumnStrip::sum_in_planes(Range rows, Range depth, std::byte* sums, bool delivers) const {
  const bool over_pixels = schedule.correlation.sums_over_pixels;
  const std::int64_t step = depth.count == 1 ? 0 : kPlanes * schedule.sums_plane_step;
  for (std::int64_t k = depth.first; k < depth.end(); ++k) {
    const Box deep = schedule.depth[k];
    const std::byte* panels = panels_of(k);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const Box box = schedule.rows[rows.first + i];
      transform_image(over_pixels ? schedule.depth.padded(deep) : schedule.rows.padded(box),
                      over_pixels ? box : deep);
      std::byte* planes = scratch + schedule.sums_planes_offset + i * step * sizeof(float);
      multiply_planes(box, deep, panels, planes, k > depth.first, fetches_panels(i));
      if (k + 1 < depth.end()) continue;
      inverse_transform(box, planes, delivers ? sums : sums + i * box_bytes());
      if (delivers) deliver(box, sums);
    }
  }
}

// Fills in all but the planes and the width.
WinogradTiles ColumnStrip::tiles_of(const Boxes& boxes, const Box& box, std::byte* squares,
                                    const Triple& strides) const {
  const Box tiles = boxes.in_tiles(box);
  std::int32_t* offsets = table(schedule.tile_table_offset);
  list_offsets(offsets, boxes, tiles, times(strides, boxes.tile));
  return {.count = tiles.size(),
          .squares = squares,
          .offsets = offsets,
          .down = strides[1],
          .across = strides[2]};
}

void ColumnStrip::transform_right(const Box& deep, std::byte* panels) const {
  const Correlation& correlation = schedule.correlation;
  const std::int64_t width = routines.microtile.columns;
  std::byte* panel = scratch + schedule.spare_offset;
  WinogradTiles tiles =
      tiles_of(schedule.depth, deep, panel, schedule.depth.dense_strides(deep, width));
  // Taps that move backwards over the image are read from the last.
  for (int i = 0; i < 2; ++i) {
    if (correlation.slides[i].dilation > 0) continue;
    std::int64_t& step = i == 0 ? tiles.down : tiles.across;
    tiles.squares += (kFilterSide - 1) * step * sizeof(float);
    step = -step;
  }
  tiles.plane_step = schedule.right_plane_step;
  tiles.tile_step = width;
  for (std::int64_t first = 0; first < columns.count; first += width) {
    const Range own{columns.first + first, std::min(width, columns.count - first)};
    pack_right(routines, panel, operands.right, correlation.right, schedule.depth, deep, own);
    tiles.width = round_up(own.count, routines.microtile.lanes);
    tiles.planes = panels + first * tiles.count * sizeof(float);
    (correlation.sums_over_pixels ? routines.winograd->transform_pixels
                                  : routines.winograd->transform_taps)(tiles);
  }
}

void ColumnStrip::transform_image(const Box& pixels, const Box& taps) const {
  const Correlation& correlation = schedule.correlation;
  std::byte* patch = scratch + schedule.patch_offset;
  schedule.patch.fill(routines, correlation, patch, operands.image, pixels, taps, columns);
  WinogradTiles tiles = tiles_of(correlation.sums_over_pixels ? schedule.depth : schedule.rows,
                                 pixels, patch, schedule.patch.pixel_strides);
  tiles.width = round_up(taps.count[0], routines.microtile.lanes);
  tiles.planes = scratch + schedule.left_planes_offset;
  tiles.plane_step = schedule.left_plane_step;
  tiles.tile_step = schedule.tile_step;
  routines.winograd->transform_image(tiles);
}

void ColumnStrip::multiply_planes(const Box& box, const Box& deep, const std::byte* panels,
                                  std::byte* planes, bool adds, bool fetches) const {
  const bool over_pixels = schedule.correlation.sums_over_pixels;
  const auto list = [&](std::size_t offset, std::int64_t count, bool of_pixels) {
    list_offsets(table(offset), {.order = {0, 1, 2}}, {{}, {count, 1, 1}},
                 {of_pixels ? schedule.tile_step : 1});
    return table(offset);
  };
  PatchProduct product{.rows = schedule.rows.in_tiles(box).size(),
                       .columns = round_up(columns.count, routines.microtile.lanes),
                       .depth = schedule.depth.in_tiles(deep).size(),
                       .adds = adds,
                       .next_panels = fetches ? schedule.right_plane_step : 0};
  product.row_offsets = list(schedule.row_table_offset, product.rows, !over_pixels);
  product.depth_offsets = list(schedule.depth_table_offset, product.depth, over_pixels);
  for (std::int64_t plane = 0; plane < kPlanes; ++plane) {
    const std::int64_t bytes = plane * std::int64_t{sizeof(float)};
    product.patch = scratch + schedule.left_planes_offset + bytes * schedule.left_plane_step;
    product.panels = panels + bytes * schedule.right_plane_step;
    product.sums = {planes + bytes * schedule.sums_plane_step, schedule.sums_step};
    routines.multiply(product);
  }
}

void ColumnStrip::inverse_transform(const Box& box, std::byte* planes, std::byte* sums) const {
  WinogradTiles tiles =
      tiles_of(schedule.rows, box, sums, schedule.rows.dense_strides(box, schedule.sums_step));
  tiles.width = round_up(columns.count, routines.microtile.lanes);
  tiles.planes = planes;
  tiles.plane_step = schedule.sums_plane_step;
  tiles.tile_step = schedule.sums_step;
  (schedule.correlation.sums_over_pixels ? routines.winograd->inverse_transform_taps
                                         : routines.winograd->inverse_transform_pixels)(tiles);
}

}  // namespace nk::cpu
