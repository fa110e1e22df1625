#include "backends/wgpu/api/adapters.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "core/platform/platform.h"
#include "core/support/error.h"
#include "core/support/shared_library.h"

namespace nk::wgpu {
namespace {

struct GraphicsApi {
  WGPUInstanceBackend backend;
  std::string_view name;
};

// In order of preference. Only one is used, so that no card is listed twice.
#ifdef __APPLE__
const std::array kGraphicsApis{GraphicsApi{WGPUInstanceBackend_Metal, "Metal"}};

[[noreturn]] void fail_without_adapter() { fail<DeviceError>("Metal reports no GPU"); }
#elif defined(_WIN32)
// Vulkan comes first for its 64-bit types and subgroups.
const std::array kGraphicsApis{GraphicsApi{WGPUInstanceBackend_Vulkan, "Vulkan"},
                               GraphicsApi{WGPUInstanceBackend_DX12, "Direct3D 12"}};

[[noreturn]] void fail_without_adapter() {
  fail<DeviceError>("neither Vulkan nor Direct3D 12 reports an adapter; install your GPU's driver");
}
#else
const std::array kGraphicsApis{GraphicsApi{WGPUInstanceBackend_Vulkan, "Vulkan"}};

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
    if (active_) platform::set_environment(kSwitch, "1");
  }
  ~QuietDeviceSelection() {
    if (active_) platform::set_environment(kSwitch, "");
  }

 private:
  static constexpr const char* kSwitch = "NODEVICE_SELECT";
  bool active_ =
      platform::environment("XDG_RUNTIME_DIR").empty() && platform::environment(kSwitch).empty();
};

std::vector<WGPUAdapter> find_handles(const GraphicsApi& graphics) {
  const QuietDeviceSelection quiet;
  WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                            .backends = graphics.backend,
                            .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  WGPUInstance instance = api().CreateInstance(&descriptor);
  if (instance == nullptr) return {};
  std::vector<WGPUAdapter> handles(api().InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!handles.empty()) api().InstanceEnumerateAdapters(instance, nullptr, handles.data());
  return handles;
}

// Lets a program be tried as it would run on a lesser adapter.
void withhold_features(Features& features) {
  std::istringstream names(platform::environment("NUMKERN_WGPU_WITHOUT"));
  for (std::string name; std::getline(names, name, ',');) {
    if (name == "float64") {
      features.float64 = false;
    } else if (name == "int64") {
      features.int64 = features.float64 = false;
    } else if (name == "subgroups") {
      features.subgroups = false;
    } else {
      fail<DeviceError>("NUMKERN_WGPU_WITHOUT names \"", name,
                        "\"; give float64, int64 or subgroups, with commas between");
    }
  }
}

Adapter describe(WGPUAdapter handle, const GraphicsApi& graphics) {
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
  withhold_features(features);

  WGPUAdapterInfo info{};
  api().AdapterGetInfo(handle, &info);
  adapter.type = info.adapterType;
  adapter.vendor = info.vendorID;
  const std::string_view driver = from_wgpu(info.description);
  adapter.info = {.name = std::string(from_wgpu(info.device)),
                  .details = text(graphics.name, driver.empty() ? "" : ", driver ", driver,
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

std::vector<Adapter> adapters_of(const GraphicsApi& graphics) {
  std::vector<Adapter> found;
  for (WGPUAdapter handle : find_handles(graphics)) {
    Adapter adapter = describe(handle, graphics);
    const auto place = std::ranges::upper_bound(found, preference(adapter), {}, preference);
    found.insert(place, std::move(adapter));
  }
  return found;
}

std::vector<Adapter> find_adapters() {
  for (const GraphicsApi& graphics : kGraphicsApis) {
    if (std::vector<Adapter> found = adapters_of(graphics); !found.empty()) return found;
  }
  return {};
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
