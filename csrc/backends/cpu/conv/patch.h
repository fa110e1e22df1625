#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/conv/box.h"
#include "backends/cpu/conv/routines.h"
#include "backends/cpu/gemm/loops.h"

namespace nk::cpu {

// The part of the image that a box of pixels sees through a box of taps, copied into scratch with
// its padding. A pixel and a tap then meet at the sum of two offsets, with no test for the border.
class Patch {
 public:
  Patch() = default;
  // For boxes, and strips of columns, up to these extents.
  Patch(const Correlation& correlation, const Triple& pixels, const Triple& taps,
        std::int64_t columns, const TileShape& microtile);

  // Returns where the first pixel meets the first tap.
  const std::byte* fill(const ConvolutionRoutines& routines, const Correlation& correlation,
                        std::byte* patch, std::byte* image, const Box& pixels, const Box& taps,
                        Range columns) const;

  // In elements.
  std::int64_t size = 0;
  Triple pixel_strides{};
  Triple tap_strides{};

 private:
  // Windows that overlap or adjoin share one run of places. Where that would hold mostly gaps, each
  // tap has a run of its own.
  struct Axis {
    bool is_shared;
    // Between the places of a run, in the image's coordinates.
    std::int64_t spacing;
    std::int64_t places;
    // Between places, in the patch.
    std::int64_t stride;
  };

  std::array<Axis, 2> axes_{};
};

// Lists the offsets of a box's elements, and repeats the last up to a whole microtile of rows.
void list_offsets(std::int32_t* offsets, const Boxes& boxes, const Box& box, const Triple& strides);

}  // namespace nk::cpu
