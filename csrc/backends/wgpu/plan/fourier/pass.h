#pragma once

#include <optional>

#include "backends/wgpu/plan/plan.h"

namespace nk::wgpu {

// One launch of kernels_wgsl/fourier, which is one step of Stockham's algorithm for the last axis:
// it joins `points` transforms of length `done` into one. The views share their other axes.
struct FourierPass {
  // What the first pass of a transform does as it reads.
  struct Reading {
    bool conjugates = false;
    // The input is the first half of a real line's transform.
    bool mirrors = false;
    // Multiplies the line, which is then padded with zeros.
    std::optional<View> chirp;
  };
  // What the last one does as it writes, in this order. It keeps what the output has room for.
  struct Writing {
    // Multiplies the conjugate.
    std::optional<View> factors;
    double scale = 1;
    bool conjugates = false;
    // The output is the first half of a real line's transform.
    bool halves = false;
  };

  View output;
  View input;
  // The user's n, and the length of the transform that this pass is part of.
  std::int64_t length;
  std::int64_t padded;
  std::int64_t done;
  std::int64_t points;
  // Whether neighbouring rows are closer in memory than a row's own elements.
  bool rows_first;
  Reading reading;
  Writing writing;
};

inline constexpr std::int64_t kLargestPrimeRadix = 13;

// How many complex numbers a workgroup can hold.
std::int64_t fourier_capacity(const Plan& plan, DType parts);
// Whether a view's rows are closer in memory than a row's own elements.
bool has_rows_side_by_side(const View& view);
// The fewest factors of n, of like size, that are each prime or at most `limit`. Descending.
Dims balanced_factors(std::int64_t n, std::int64_t limit);

void add_fourier_pass(Plan& plan, const FourierPass& pass);

}  // namespace nk::wgpu
