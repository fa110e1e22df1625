#include "ops/lowering/context.h"

#include <array>
#include <atomic>
#include <mutex>

#include "backends/cpu/entry.h"
#include "backends/cuda/entry.h"
#include "backends/wgpu/entry.h"
#include "core/support/error.h"
#include "ops/arrays/devices.h"

namespace nk {
namespace {

constexpr std::size_t kMostDevices = 64;
constexpr int kUntouched = -1;

// All that is known of one kind of device.
struct Family {
  std::vector<DeviceInfo> (*enumerate)();
  std::unique_ptr<Backend> (*open)(int index);

  // A GPU driver does not survive a fork, nor does `mutex` if the fork came while it was held.
  std::atomic<int> touched_at_depth = kUntouched;
  std::mutex mutex;
  std::atomic<const std::vector<DeviceInfo>*> devices = nullptr;
  std::array<std::atomic<Context*>, kMostDevices> contexts{};

  bool is_inherited() const {
    const int depth = touched_at_depth;
    return depth != kUntouched && depth != fork_depth();
  }
};

std::unique_ptr<Backend> open_wgpu(int index) {
  return wgpu::open(index, []() -> Context& { return context(kCpu); });
}

std::array<Family, 3> families{
    {{cpu::enumerate, cpu::open}, {cuda::enumerate, cuda::open}, {wgpu::enumerate, open_wgpu}}};

Family& usable_family(DeviceKind kind) {
  Family& family = families[static_cast<std::size_t>(kind)];
  if (kind == DeviceKind::cpu) return family;
  if (family.is_inherited()) {
    fail<DeviceError>(kind,
                      " was used before this process was forked, and a GPU driver does not "
                      "survive that; start processes with the \"spawn\" method");
  }
  if (family.touched_at_depth == kUntouched) family.touched_at_depth = fork_depth();
  return family;
}

std::vector<DeviceInfo> list_devices(const Family& family, DeviceKind kind) {
  try {
    return family.enumerate();
  } catch (const DeviceError& error) {
    fail<DeviceError>(kind, " is unavailable: ", error.what());
  }
}

}  // namespace

const std::vector<DeviceInfo>& devices_of(DeviceKind kind) {
  Family& family = usable_family(kind);
  if (family.devices == nullptr) {
    const std::scoped_lock lock(family.mutex);
    if (family.devices == nullptr) {
      std::vector<DeviceInfo> found = list_devices(family, kind);
      found.resize(std::min(found.size(), kMostDevices));
      family.devices = new std::vector(std::move(found));
    }
  }
  return *family.devices;
}

Context& context(Device device) {
  Family& family = usable_family(device.kind);
  if (static_cast<std::size_t>(device.index) < kMostDevices) {
    if (Context* open = family.contexts[device.index]) return *open;
  }
  device_info(device);
  const std::scoped_lock lock(family.mutex);
  std::atomic<Context*>& slot = family.contexts[device.index];
  if (slot == nullptr) slot = new Context(device, family.open(device.index));
  return *slot;
}

std::vector<Context*> open_contexts() {
  std::vector<Context*> open;
  for (const Family& family : families) {
    if (family.is_inherited()) continue;
    for (Context* candidate : family.contexts) {
      if (candidate != nullptr) open.push_back(candidate);
    }
  }
  return open;
}

}  // namespace nk
