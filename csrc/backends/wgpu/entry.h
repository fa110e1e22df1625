#pragma once

#include <memory>
#include <vector>

#include "core/device.h"
#include "core/runtime/context.h"

namespace nk::wgpu {

// The devices in order of their index, the best first. If there are none, throws a DeviceError that
// gives the reason and the remedy.
std::vector<DeviceInfo> enumerate();

// Called at most once for each device that `enumerate` listed, unless it throws. `host` gives the
// CPU, which runs the factorisations that have no shader.
std::unique_ptr<Backend> open(int index, nk::Context& (*host)());

bool has_float64(int index);
// Whether that adapter lacks float64, and would compute this operation's float64 work in float32.
// The back end never refuses to, so its callers must ask first.
bool would_narrow(int index, const Operation& operation);

}  // namespace nk::wgpu
