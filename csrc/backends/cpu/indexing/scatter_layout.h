#pragma once

#include "backends/cpu/indexing/positions.h"
#include "backends/cpu/indexing/transfer.h"
#include "backends/cpu/tiles/tile_grid.h"

namespace nk::cpu {

// A float sum of this many values needs no bin.
inline constexpr std::int64_t kShortSum = 64;

// A scatter's slice axes are cut into tiles, in each of which a position names one row.
struct ScatterLayout {
  ScatterLayout(const Scatter& scatter, const Operation& operation);

  // The output's offsets for a batch of positions. Raises a Fault for a bad one.
  void read_offsets(Offsets& offsets, const std::byte* positions, std::int64_t first,
                    std::int64_t size) const {
    const bool is_flat = indexed_shape.size() == 1;
    reader.read(offsets, positions, first, size,
                {extent, extent, is_flat ? indexed_strides[0] : 1});
    if (!is_flat) to_offsets(offsets, size);
  }
  // From places, which count row-major in the indexed axes.
  void to_offsets(Offsets& places, std::int64_t size) const;

  // The batch of rows that starts at position number `first`.
  ListedRows values_from(std::byte* values, std::int64_t first) const {
    return {values + first * value_stride * item_bytes, value_offsets.data(), value_step};
  }

  // For adjacent positions, and rows of one element.
  ElementScatter elements(std::byte* target, const std::byte* positions, const std::byte* values,
                          std::int64_t first, std::int64_t end,
                          std::int64_t copy_stride = 0) const {
    return {target,
            extent,
            positions + first * position_bytes,
            values + first * value_stride * item_bytes,
            value_stride,
            end - first,
            copy_stride};
  }

  // Runs `function` on the positions from `first` to `end`, if their layout allows it. Returns the
  // number of the first that is left, for a transfer to take or to refuse.
  std::int64_t try_elements(ElementFunction function, std::byte* target, const std::byte* positions,
                            const std::byte* values, std::int64_t first, std::int64_t end,
                            std::int64_t copy_stride = 0) const {
    if (width != 1 || position_bytes == 0 || first >= end) return first;
    return first + function(elements(target, positions, values, first, end, copy_stride));
  }

  Combiner combiner;
  // Whether long sums must go through bins, for accuracy.
  bool needs_bins;
  std::int64_t item_bytes;

  PositionReader reader;
  // Of one position; 0 unless they are adjacent.
  std::int64_t position_bytes;
  // Of positions, and of the places that they can name.
  std::int64_t count;
  std::int64_t extent;
  Dims indexed_shape;
  Dims indexed_strides;

  TileGrid tiles;
  std::int64_t slice_size;
  // Of a whole tile's rows.
  std::int64_t width = 1;
  // Along a row.
  std::int64_t output_step = 1;
  std::int64_t value_step = 1;
  // From one position's values to the next's.
  std::int64_t value_stride;
  std::vector<std::int64_t> value_offsets;
};

// Combines each value straight into the output.
std::unique_ptr<Kernel> make_direct_scatter(ScatterLayout layout, bool distinct);
// Collects values in private bins first. For one tile, and many positions for each place.
std::unique_ptr<Kernel> make_binned_scatter(ScatterLayout layout);

}  // namespace nk::cpu
