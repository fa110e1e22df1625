#include "ops/arrays/devices.h"

#include <charconv>

#include "backends/cpu/entry.h"
#include "core/support/error.h"
#include "ops/arrays/gpu_choice.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

constexpr std::array kKinds{DeviceKind::cpu, DeviceKind::cuda, DeviceKind::wgpu};

std::optional<Device> parse_device(std::string_view name) {
  const std::size_t colon = name.find(':');
  int index = 0;
  if (colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, index);
    if (error != std::errc() || stop != end || index < 0) return std::nullopt;
  }
  for (const DeviceKind kind : kKinds) {
    if (name.substr(0, colon) == to_text(kind)) return Device{kind, index};
  }
  return std::nullopt;
}

std::vector<Context*> contexts_for(std::optional<Device> device) {
  return device ? std::vector{&context(*device)} : open_contexts();
}

}  // namespace

Device find_device(std::string_view name) {
  if (name == "gpu") return best_gpu();
  const std::optional<Device> device = parse_device(name);
  if (!device) {
    fail<ValueError>("unknown device \"", name,
                     R"("; use "cpu", "cuda", "wgpu" or "gpu", or add an index as in "cuda:1")");
  }
  device_info(*device);
  return *device;
}

std::vector<Device> devices() {
  std::vector<Device> usable;
  for (const DeviceKind kind : kKinds) {
    try {
      const auto count = static_cast<int>(devices_of(kind).size());
      for (int index = 0; index < count; ++index) {
        if (why_unusable({kind, index}).empty()) usable.push_back({kind, index});
      }
    } catch (const DeviceError&) {
      if (kind == DeviceKind::cpu) throw;
    }
  }
  return usable;
}

const DeviceInfo& device_info(Device device) {
  const std::vector<DeviceInfo>& known = devices_of(device.kind);
  if (static_cast<std::size_t>(device.index) >= known.size()) {
    fail<DeviceError>("there is no device ", device.kind, ":", device.index, "; the last is ",
                      device.kind, ":", known.size() - 1);
  }
  return known[device.index];
}

void synchronize(std::optional<Device> device) {
  if (Live* live = Live::active()) live->flush();
  for (Context* open : contexts_for(device)) open->backend().synchronize();
}

void empty_cache(std::optional<Device> device) {
  for (Context* open : contexts_for(device)) open->pool().empty_cache();
}

MemoryStats memory_stats(Device device) { return context(device).pool().stats(); }

void set_memory_limit(std::optional<std::size_t> bytes, Device device) {
  context(device).pool().set_limit(bytes);
}

void set_num_threads(std::int64_t count) {
  if (count < 1 || count > cpu::kMostThreads) {
    fail<ValueError>("set_num_threads: ", count, " is not between 1 and ", cpu::kMostThreads);
  }
  cpu::set_num_threads(static_cast<int>(count));
  // Their work was shared out, and their scratch sized, for the old count.
  context(kCpu).forget_kernels();
}

int num_threads() { return cpu::num_threads(); }

}  // namespace nk
