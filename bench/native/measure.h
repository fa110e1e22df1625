#pragma once

#include <optional>

#include "case.h"

namespace nk::bench {

// The fastest that the device goes. A copy's rate counts reads and writes.
struct Ceilings {
  double bytes_per_second;
  double flops_per_second;
  // Of a loop that only reads, on the CPU alone.
  std::optional<double> read_bytes_per_second;
};

struct Timing {
  double seconds;
  // Whether arithmetic rather than memory limits it, and so `rate` counts operations, not bytes.
  bool is_arithmetic;
  double rate;
  // Of that ceiling. The arithmetic one is float32's, whatever the dtype.
  double share;
};

struct Check {
  // The largest difference from the reference, over the reference's largest magnitude.
  double error;
  double tolerance;

  bool passed() const { return error <= tolerance; }
};

// As large as suits the device's speed and fits its memory.
Sizes sizes_for_timing(Device device);
// Odd, and past one tile or workgroup, but quick even in an emulator.
inline constexpr Sizes kSizesForChecking{131, 1031, 133, 2, 9};

Ceilings measure_ceilings(Device device, const Sizes& sizes);
Timing time_case(const Case& subject, Device device, const Ceilings& ceilings);
Check check_case(const Case& subject, Device device);

}  // namespace nk::bench
