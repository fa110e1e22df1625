#include "backends/cuda/api/driver.h"

#include <algorithm>
#include <atomic>

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"
#include "core/support/fork.h"

namespace nk::cuda {
namespace {

constexpr int kNever = -1;
std::atomic<int> opened_at_depth = kNever;

std::string_view error_text(const Driver& api, int status) {
  const char* reason = nullptr;
  api.get_error_text(status, &reason);
  return reason != nullptr ? reason : "unknown error";
}

bool has_only_old_cards(const Driver& api) {
  int count = 0;
  api.get_device_count(&count);
  for (int index = 0; index < count; ++index) {
    if (capability_of(api, index) >= kOldestCapabilityOfCuda13) return false;
  }
  return true;
}

Driver open_driver() {
  std::string reason;
  const auto found = SharedLibrary::open(kDriverFile, &reason);
  if (!found) {
    fail<DeviceError>("NVIDIA's driver was not found (", reason,
                      "); install it, or use device=\"wgpu\" for another vendor's GPU");
  }
  const SharedLibrary& library = *found;
  Driver api;
  // An old driver lacks some of the other functions.
  library.load(api.get_version, "cuDriverGetVersion");
  api.get_version(&api.version);
  if (api.version < 1000 * kOldestMajorVersion) {
    fail<DeviceError>("NVIDIA's driver supports only CUDA ", api.version / 1000,
                      "; update it to one for CUDA ", kOldestMajorVersion, " or later");
  }
  NK_CUDA_DRIVER_FUNCTIONS(NK_LOAD_FUNCTION)
  if (const int status = api.initialize(0); status != 0) {
    fail<DeviceError>("NVIDIA's driver did not start (", error_text(api, status),
                      "); check `nvidia-smi` and CUDA_VISIBLE_DEVICES");
  }
  opened_at_depth = fork_depth();
  api.has_only_old_cards = has_only_old_cards(api);
  api.toolkit_major = api.has_only_old_cards ? kOldestMajorVersion
                                             : std::min(api.version / 1000, kNewestMajorVersion);
  return api;
}

}  // namespace

const Driver& driver() {
  if (!driver_is_usable()) {
    fail<DeviceError>(
        "cuda cannot be used in a process forked after it was opened; "
        "start workers with the \"spawn\" or \"forkserver\" method");
  }
  static const Driver api = open_driver();
  return api;
}

int capability_of(const Driver& api, int index) {
  int device = 0;
  int major = 0;
  int minor = 0;
  const bool is_known = api.get_device(&device, index) == 0 &&
                        api.get_device_attribute(&major, kCapabilityMajor, device) == 0 &&
                        api.get_device_attribute(&minor, kCapabilityMinor, device) == 0;
  return is_known ? 10 * major + minor : 0;
}

bool driver_is_usable() {
  const int depth = opened_at_depth.load(std::memory_order_relaxed);
  return depth == kNever || depth == fork_depth();
}

void fail_in_driver(int status, std::string_view action) {
  const std::string message = text("cuda: cannot ", action, ": ", error_text(driver(), status));
  if (status == kOutOfMemory) throw MemoryError(message);
  throw DeviceError(message);
}

}  // namespace nk::cuda
