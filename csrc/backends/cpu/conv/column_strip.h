#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/conv/schedule.h"
#include "backends/cpu/conv/transfer.h"

namespace nk::cpu {

// One group's strip of columns, on one thread. Ranges of rows and of depth count boxes.
struct ColumnStrip {
  // Delivers the sums if `depth` is all there is, and else leaves them.
  void sum_over(Range rows, Range depth, std::byte* sums) const;
  void deliver(const Box& box, std::byte* sums) const;
  // The right operand's part in a box of depth, as the products read it.
  void make_panels(const Box& deep, std::byte* panels) const;

  const Schedule& schedule;
  const ConvolutionRoutines& routines;
  Operands operands;
  Range columns;
  std::byte* scratch;
  // Unless null, the panels of each box of depth in turn.
  const std::byte* kept_panels = nullptr;

 private:
  std::int64_t box_bytes() const { return schedule.box_step * routines.microtile.itemsize; }
  std::int32_t* table(std::size_t offset) const {
    return reinterpret_cast<std::int32_t*>(scratch + offset);
  }

  // The kept ones, or else new ones in the scratch.
  const std::byte* panels_of(std::int64_t depth_box) const;
  // Kept panels come from memory, so the first box of rows to use some fetches the next.
  bool fetches_panels(std::int64_t row_box) const { return kept_panels != nullptr && row_box == 0; }

  // Where the box starts in the output, if its sums can be made there in whole microtiles, or null.
  std::byte* place_in_output(const Box& box) const;

  void sum_run(Range rows, Range depth, std::byte* sums, bool delivers) const;
  void sum_directly(Range rows, Range depth, std::byte* sums, bool delivers) const;
  void sum_in_phases(Range rows, Range depth, std::byte* sums, bool delivers) const;
  void sum_in_planes(Range rows, Range depth, std::byte* sums, bool delivers) const;

  WinogradTiles tiles_of(const Boxes& boxes, const Box& box, std::byte* squares,
                         const Triple& strides) const;
  void transform_right(const Box& deep, std::byte* panels) const;
  void transform_image(const Box& pixels, const Box& taps) const;
  void multiply_planes(const Box& box, const Box& deep, const std::byte* panels, std::byte* planes,
                       bool adds, bool fetches) const;
  void inverse_transform(const Box& box, std::byte* planes, std::byte* sums) const;
};

}  // namespace nk::cpu
