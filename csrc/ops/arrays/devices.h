#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/device.h"
#include "core/memory_stats.h"

namespace nk {

// "cpu", "cuda", "cuda:1", "wgpu", "wgpu:1", or "gpu": a CUDA card that works, else the best
// hardware wgpu adapter. An unknown name is a ValueError, and an absent device a DeviceError.
Device find_device(std::string_view name);

// Every usable device, the CPU first.
std::vector<Device> devices();
const DeviceInfo& device_info(Device device);

// Without a device, these act on all that have been used.
void synchronize(std::optional<Device> device = std::nullopt);
void empty_cache(std::optional<Device> device = std::nullopt);

MemoryStats memory_stats(Device device = kCpu);
// Caps the pool's bytes, in use and cached together. Without a number, lifts the cap.
void set_memory_limit(std::optional<std::size_t> bytes, Device device = kCpu);

void set_num_threads(std::int64_t count);
int num_threads();

}  // namespace nk
