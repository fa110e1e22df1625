#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/device.h"

namespace nk {

// What "gpu" means, for the rest of the process: the first CUDA card that runs kernels and
// products, else the best hardware wgpu adapter that opens, else a CUDA card that only runs
// kernels. Failing that, a DeviceError gives each device's reason.
Device best_gpu();

// Why a device that its driver lists cannot run kernels, and what to do. Empty if it can.
std::string why_unusable(Device device);

// The name of each of NVIDIA's libraries, with its file or with why it does not load.
std::vector<std::pair<std::string, std::string>> cuda_libraries();

}  // namespace nk
