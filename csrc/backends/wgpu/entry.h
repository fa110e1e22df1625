#pragma once

#include <memory>
#include <vector>

#include "core/device.h"
#include "core/runtime/backend.h"

namespace nk::wgpu {

// The devices in order of their index, the best first. If there are none, throws a DeviceError that
// gives the reason and the remedy.
std::vector<DeviceInfo> enumerate();

// Called at most once for each device that `enumerate` listed, unless it throws.
std::unique_ptr<Backend> open(int index);

}  // namespace nk::wgpu
