#pragma once

#include <memory>

#include "core/runtime/context.h"

namespace nk::wgpu {

// A kernel that downloads the inputs, runs the operation on `host`, and uploads the outputs. It
// waits for the device, and raises a Fault at once. The operation must not read its output.
std::unique_ptr<Kernel> prepare_on_host(Backend& device, nk::Context& host,
                                        const Operation& operation);

}  // namespace nk::wgpu
