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
  Stencils(const std::vector<Correlation>& parts, const TileShape& microtile);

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
    // In elements, among those of all parts.
    std::int64_t first_weight;
  };

  void apply(const ConvolutionRoutines& routines, const Operands& operands,
             std::byte* scratch) const;
  template <class T>
  void sum_over_pixels(const ConvolutionRoutines& routines, const Operands& operands,
                       std::byte* scratch) const;
  template <class Body>
  void each_task(const Body& body) const;
  Range pieces_of(std::int64_t task) const;
  // `weights` are followed by the bias.
  void run_piece(const Part& part, const ConvolutionRoutines& routines, const Operands& operands,
                 std::byte* weights, std::int64_t piece) const;

  std::vector<Part> parts_;
  // The most of any part.
  Triple pixels_{};
  // The channels, in whole vectors, and that times the taps of all parts.
  std::int64_t width_;
  std::int64_t weight_count_ = 0;
  // A task is a run of pieces of rows. None of these depends on the number of threads.
  std::int64_t piece_pixels_;
  std::int64_t pieces_in_row_;
  std::int64_t tasks_;
  double grains_;
  std::size_t scratch_bytes_;
};

}  // namespace nk::cpu
