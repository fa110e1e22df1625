#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "backends/cpu/conv/correlation.h"

namespace nk::cpu {

inline std::int64_t product_of(const Triple& values) { return values[0] * values[1] * values[2]; }

inline Triple times(const Triple& a, const Triple& b) {
  return {a[0] * b[0], a[1] * b[1], a[2] * b[2]};
}

inline std::int64_t dot(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// A block of pixels or of taps.
struct Box {
  Triple first;
  Triple count;

  std::int64_t size() const { return product_of(count); }
};

// With phases, the tiles and the places that take the part of these pixels and taps in the slides.
std::pair<Box, Box> seen_by_image(const Correlation& correlation, const Box& pixels,
                                  const Box& taps);

// Pixels or taps, cut into boxes.
struct Boxes {
  Triple extent;
  // The extents of all but the last box along each axis.
  Triple full;
  // The axes in the order, outermost first, in which a box's elements are numbered.
  Triple order;
  // The pixels or taps that one row, or one step of depth, of the product stands for: a Winograd
  // tile, one pixel of each phase, a vector of adjacent pixels, or else one. `full` is whole tiles.
  Triple tile;

  Box in_tiles(const Box& box) const {
    return {{},
            {ceil_div(box.count[0], tile[0]), ceil_div(box.count[1], tile[1]),
             ceil_div(box.count[2], tile[2])}};
  }
  std::int64_t most_tiles() const { return product_of(full) / product_of(tile); }

  // The box, grown to whole tiles.
  Box padded(const Box& box) const { return {box.first, times(in_tiles(box).count, tile)}; }

  std::int64_t count() const {
    return ceil_div(extent[0], full[0]) * ceil_div(extent[1], full[1]) *
           ceil_div(extent[2], full[2]);
  }

  Box operator[](std::int64_t index) const {
    Box box{};
    for (int axis = 2; axis >= 0; --axis) {
      const std::int64_t along = ceil_div(extent[axis], full[axis]);
      box.first[axis] = index % along * full[axis];
      box.count[axis] = std::min(full[axis], extent[axis] - box.first[axis]);
      index /= along;
    }
    return box;
  }

  // The strides of the padded box, if its consecutive elements are `step` apart.
  Triple dense_strides(const Box& box, std::int64_t step) const {
    const Triple count = padded(box).count;
    Triple strides{};
    for (int i = 2; i >= 0; --i) {
      strides[order[i]] = step;
      step *= count[order[i]];
    }
    return strides;
  }
};

}  // namespace nk::cpu
