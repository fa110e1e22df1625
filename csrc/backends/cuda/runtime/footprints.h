#pragma once

#include <span>
#include <vector>

#include "backends/cuda/api/driver.h"
#include "backends/cuda/plan/plan.h"
#include "backends/cuda/runtime/launch_order.h"

namespace nk::cuda {

// All that a plan's launches touch, and so may share with others.
class Footprints {
 public:
  Footprints(const Operation& operation, const Plan& plan);

  std::vector<Footprint> of(const Arguments& arguments, std::span<const std::size_t> scratch_bytes,
                            DevicePointer state) const;

 private:
  // Outputs first, each counted from the operand's address.
  std::vector<Footprint> operands_;
  bool counts_arrivals_ = false;
  // Whether it keeps its order with all others that do: so the first fault is the one reported,
  // and a library's handle or plan serves one call at a time.
  bool takes_turns_;
};

}  // namespace nk::cuda
