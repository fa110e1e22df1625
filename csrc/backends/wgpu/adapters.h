#pragma once

#include <vector>

#include "backends/wgpu/api.h"
#include "core/device.h"

namespace nk::wgpu {

// What an adapter may offer beyond the core of WebGPU.
struct Features {
  bool int64 = true;
  // Implies int64, through which float64 values are loaded and stored.
  bool float64 = true;
  bool subgroups = true;
  bool immediates = true;
};

struct Adapter {
  WGPUAdapter handle;
  WGPUAdapterType type;
  WGPULimits limits;
  Features features;
  DeviceInfo info;
};

// The best first. If there are none, throws a DeviceError that gives the remedy.
const std::vector<Adapter>& adapters();

}  // namespace nk::wgpu
