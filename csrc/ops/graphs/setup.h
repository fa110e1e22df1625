#pragma once

#include <memory>
#include <vector>

#include "graph/passes/passes.h"
#include "ops/graphs/constants.h"

namespace nk {

// The constant blocks that a plan's nodes read, on a device.
struct ConstantBlocks {
  std::vector<std::pair<graph::BlockId, Buffer>> starts;
  std::vector<std::shared_ptr<void>> owners;
  // By block. While these live, other signatures can find what was computed for this one.
  std::vector<std::shared_ptr<Constants::Value>> values;
};

// Runs as much of the setup as it takes to get those that `shared`, if any, does not have yet.
ConstantBlocks run_setup(const graph::Plan& plan, Device device, Constants* shared);

}  // namespace nk
