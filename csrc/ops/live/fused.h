#pragma once

#include <functional>
#include <optional>

#include "core/device.h"

namespace nk {

// Calls `work`. On a GPU, where each launch and each pass over memory counts, its operations run
// fused, as those of a compiled function do. If it throws, none of them runs.
void run_fused(Device device, const std::function<void()>& work);

// The same, for work that gives a result.
template <class Work>
auto fused(Device device, const Work& work) {
  std::optional<decltype(work())> result;
  run_fused(device, [&] { result = work(); });
  return *std::move(result);
}

}  // namespace nk
