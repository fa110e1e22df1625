#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/conv/transfer.h"

namespace nk::cpu {

// Runs the parts of a convolution whose technique is `stencil`. They take turns row by row, so that
// the phases of a strided gradient pass over memory once.
class Stencils {
 public:
  Stencils(const std::vector<Correlation>& parts, const TileShape& tile);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  void run(const ConvolutionRoutines& routines, const Operands& operands, std::byte* scratch) const;

 private:
  // Pixels of a row that all have the same taps within the image.
  struct Stretch {
    Range pixels;
    Range taps;
  };
  struct Part {
    Correlation correlation;
    std::vector<Stretch> stretches;
    // Scratch holds the bias, and then each part's weights.
    std::size_t weights_offset;
  };

  static void run_row(const Part& part, const ConvolutionRoutines& routines,
                      const Operands& operands, const std::byte* scratch, std::int64_t image,
                      std::int64_t row, Range pixels);

  std::vector<Part> parts_;
  // The most of any part.
  Triple pixels_{};
  // A task is a run of pieces of rows.
  std::int64_t piece_pixels_;
  std::int64_t pieces_per_task_;
  std::size_t scratch_bytes_;
};

}  // namespace nk::cpu
