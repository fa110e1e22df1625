#include "backends/wgpu/api/adapters.h"

#include <algorithm>
#include <cstdlib>

#include "core/support/error.h"
#include "core/support/shared_library.h"

namespace nk::wgpu {
namespace {

// One graphics API to a platform, so that no card is listed twice.
#ifdef __APPLE__
const WGPUInstanceBackend kGraphicsApi = WGPUInstanceBackend_Metal;
constexpr std::string_view kGraphicsApiName = "Metal";

[[noreturn]] void fail_without_adapter() { fail<DeviceError>("Metal reports no GPU"); }
#else
const WGPUInstanceBackend kGraphicsApi = WGPUInstanceBackend_Vulkan;
constexpr std::string_view kGraphicsApiName = "Vulkan";

[[noreturn]] void fail_without_adapter() {
  if (!SharedLibrary::open("libvulkan.so.1")) {
    fail<DeviceError>(
        "the Vulkan loader (libvulkan.so.1) was not found; install it and a Vulkan driver (on "
        "Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)");
  }
  fail<DeviceError>(
      "Vulkan reports no adapter; install your GPU's Vulkan driver, or one that runs on the CPU "
      "(on Debian and Ubuntu: apt install mesa-vulkan-drivers)");
}
#endif

// Outside a desktop session, Mesa's layer that finds the display's GPU prints an error. This
// switches the layer off while the instance is made.
class QuietDeviceSelection {
 public:
  QuietDeviceSelection() {
    if (active_) setenv(kSwitch, "1", 0);
  }
  ~QuietDeviceSelection() {
    if (active_) unsetenv(kSwitch);
  }

 private:
  static constexpr const char* kSwitch = "NODEVICE_SELECT";
  bool active_ = std::getenv("XDG_RUNTIME_DIR") == nullptr && std::getenv(kSwitch) == nullptr;
};

std::vector<WGPUAdapter> find_handles() {
  const QuietDeviceSelection quiet;
  WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                            .backends = kGraphicsApi,
                            .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  WGPUInstance instance = api().CreateInstance(&descriptor);
  if (instance == nullptr) return {};
  std::vector<WGPUAdapter> handles(api().InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!handles.empty()) api().InstanceEnumerateAdapters(instance, nullptr, handles.data());
  return handles;
}

Adapter describe(WGPUAdapter handle) {
  const auto has = [&](WGPUNativeFeature feature) {
    return api().AdapterHasFeature(handle, static_cast<WGPUFeatureName>(feature)) != 0;
  };
  Adapter adapter{.handle = handle};
  api().AdapterGetLimits(handle, &adapter.limits);
  Features& features = adapter.features;
  features.int64 = has(WGPUNativeFeature_ShaderInt64);
  features.float64 = features.int64 && has(WGPUNativeFeature_ShaderF64);
  features.subgroups = has(WGPUNativeFeature_Subgroup);
  features.immediates = has(WGPUNativeFeature_Immediates);

  WGPUAdapterInfo info{};
  api().AdapterGetInfo(handle, &info);
  adapter.type = info.adapterType;
  adapter.info = {.name = std::string(from_wgpu(info.device)),
                  .details = text(kGraphicsApiName, ", driver ", from_wgpu(info.description),
                                  ", arrays up to ", byte_count_text(adapter.largest_block()),
                                  features.int64 ? "" : ", no 64-bit integers",
                                  features.float64 ? "" : ", no float64"),
                  .is_software = info.adapterType == WGPUAdapterType_CPU};
  api().AdapterInfoFreeMembers(info);
  return adapter;
}

int preference(const Adapter& adapter) {
  switch (adapter.type) {
    case WGPUAdapterType_DiscreteGPU: return 0;
    case WGPUAdapterType_IntegratedGPU: return 1;
    case WGPUAdapterType_CPU: return 3;
    default: return 2;
  }
}

std::vector<Adapter> find_adapters() {
  std::vector<Adapter> found;
  for (WGPUAdapter handle : find_handles()) {
    Adapter adapter = describe(handle);
    const auto place = std::ranges::upper_bound(found, preference(adapter), {}, preference);
    found.insert(place, std::move(adapter));
  }
  return found;
}

}  // namespace

std::size_t Adapter::largest_block() const {
  return std::min<std::uint64_t>(
      {limits.maxStorageBufferBindingSize, limits.maxBufferSize, kMaxElements});
}

const std::vector<Adapter>& adapters() {
  refuse_if_inherited();
  static const auto& found = *new std::vector<Adapter>(find_adapters());
  if (found.empty()) fail_without_adapter();
  return found;
}

}  // namespace nk::wgpu
