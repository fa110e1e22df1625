#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/device.h"
#include "core/pool.h"

namespace nk {

// "cpu", "cuda", "cuda:1", "wgpu", "wgpu:1", or "gpu": CUDA if present, else the best hardware wgpu
// adapter. An unknown name is a ValueError, and an absent device a DeviceError.
Device find_device(std::string_view name);

// Every usable device, the CPU first.
std::vector<Device> devices();
// The devices of one kind by index, or a DeviceError that says why there are none.
const std::vector<DeviceInfo>& devices_of(DeviceKind kind);
const DeviceInfo& device_info(Device device);

// Without a device, these act on all that have been used.
void synchronize(std::optional<Device> device = std::nullopt);
void empty_cache(std::optional<Device> device = std::nullopt);

Pool& memory_pool(Device device);

void set_num_threads(std::int64_t count);
int num_threads();

}  // namespace nk
