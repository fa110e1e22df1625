#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "backends/gpu/view.h"

// A map writes along its last axis. If an input is denser along another, the map is taken in tiles
// whose rows follow that axis, so that both the loads and the stores use what they fetch.

namespace nk::gpu {

// Which inputs a back end's tiles serve better than its plain map.
struct TilingRule {
  std::int64_t shortest_side;
  // Of the input, from one row of a tile to the next.
  std::int64_t longest_stride = std::numeric_limits<std::int64_t>::max();
};

// The axis along which `input` is densest, if that makes reading it along the last axis wasteful.
std::optional<std::size_t> transposed_axis(const View& input, const TilingRule& rule);
// That of the first input which has one.
std::optional<std::size_t> transposed_axis(std::span<const View> inputs, const TilingRule& rule);

// How many tiles lie along each axis, if one has `rows` along `row_axis` and `columns` along the
// last.
Dims tile_counts(Dims shape, std::size_t row_axis, std::int64_t rows, std::int64_t columns);

}  // namespace nk::gpu
