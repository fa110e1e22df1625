#pragma once

#include <cstdint>
#include <vector>

#include "backends/wgpu/api/api.h"
#include "core/device.h"

namespace nk::wgpu {

// Shaders count in 32 bits. The margin lets the idle threads of a grid count past the end.
inline constexpr std::int64_t kMaxElements = (std::int64_t{1} << 32) - (1 << 24);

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
  std::uint32_t vendor = 0;

  // The kernels were tuned on this maker's cards.
  bool is_nvidia() const { return vendor == 0x10de; }
  bool is_swiftshader() const { return vendor == 0x1ae0 && info.is_software; }
  // The most bytes that a shader can bind and index.
  std::size_t largest_block() const;
};

// The best first. If there are none, throws a DeviceError that gives the remedy.
const std::vector<Adapter>& adapters();

}  // namespace nk::wgpu
