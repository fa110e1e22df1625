#pragma once

#include <vector>

#include "core/runtime/context.h"

namespace nk {

// The devices of one kind by index, or a DeviceError that says why there are none.
const std::vector<DeviceInfo>& devices_of(DeviceKind kind);

// Opens the device on first use. Contexts are never destroyed: arrays outlive static destructors.
Context& context(Device device);
std::vector<Context*> open_contexts();

}  // namespace nk
