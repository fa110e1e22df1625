#include "backends/cuda/api/driver.h"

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

Driver open_driver() {
  std::string reason;
  const auto found = SharedLibrary::open("libcuda.so.1", &reason);
  if (!found) {
    fail<DeviceError>("NVIDIA's driver was not found (", reason,
                      "); install it, or use device=\"wgpu\" for another vendor's GPU");
  }
  const SharedLibrary& library = *found;
  Driver api;
  NK_CUDA_DRIVER_FUNCTIONS(NK_LOAD_FUNCTION)
  api.get_version(&api.version);
  if (api.version < 1000 * kOldestMajorVersion) {
    fail<DeviceError>("NVIDIA's driver supports only CUDA ", api.version / 1000,
                      "; update it to one for CUDA ", kOldestMajorVersion, " or later");
  }
  if (const int status = api.initialize(0); status != 0) {
    fail<DeviceError>("NVIDIA's driver did not start (", error_text(api, status),
                      "); check `nvidia-smi` and CUDA_VISIBLE_DEVICES");
  }
  opened_at_depth = fork_depth();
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
