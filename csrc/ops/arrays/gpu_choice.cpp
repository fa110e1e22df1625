#include "ops/arrays/gpu_choice.h"

#include <atomic>
#include <optional>

#include "backends/cuda/readiness.h"
#include "core/support/error.h"
#include "ops/arrays/devices.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

// Throws DeviceError unless "gpu" may mean this device.
void try_gpu(Device device, bool needs_products) {
  const DeviceInfo& info = device_info(device);
  if (info.is_software)
    fail<DeviceError>("it runs on the CPU; name \"", device, "\" to use it all the same");
  if (device.kind == DeviceKind::cuda) {
    cuda::require_kernels(device.index);
    if (needs_products) cuda::require_products();
  }
  context(device);
}

// Adds a line to `reasons` for each device that it passes over.
std::optional<Device> first_working(DeviceKind kind, bool needs_products, std::string& reasons) {
  std::vector<DeviceInfo> listed;
  try {
    listed = devices_of(kind);
  } catch (const DeviceError& error) {
    reasons += text("\n  ", error.what());
  }
  for (Device device{kind}; device.index < std::ssize(listed); ++device.index) {
    try {
      try_gpu(device, needs_products);
      return device;
    } catch (const Error& error) {
      // A card whose memory is full fails to open with a MemoryError.
      reasons += text("\n  ", device, " (", listed[device.index].name, "): ", error.what());
    }
  }
  return std::nullopt;
}

Device choose_gpu() {
  std::string reasons;
  std::string repeated;
  std::optional<Device> found = first_working(DeviceKind::cuda, true, reasons);
  if (!found) found = first_working(DeviceKind::wgpu, true, reasons);
  if (!found) found = first_working(DeviceKind::cuda, false, repeated);
  if (!found) fail<DeviceError>("no GPU is available", reasons);
  return *found;
}

}  // namespace

Device best_gpu() {
  // Not a static's initialiser, whose lock a fork could leave held.
  static constinit std::atomic<const Device*> chosen = nullptr;
  if (chosen == nullptr) chosen = new Device(choose_gpu());
  // It throws in a forked child.
  device_info(*chosen);
  return *chosen;
}

std::string why_unusable(Device device) {
  try {
    if (device.kind == DeviceKind::cuda) cuda::require_kernels(device.index);
    return {};
  } catch (const DeviceError& error) {
    return error.what();
  }
}

std::vector<std::pair<std::string, std::string>> cuda_libraries() {
  std::vector<std::pair<std::string, std::string>> libraries;
  for (const auto& [name, state] : cuda::report_libraries()) libraries.emplace_back(name, state);
  return libraries;
}

}  // namespace nk
