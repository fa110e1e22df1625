#include "ops/lowering/precision.h"

#include <utility>

#include "backends/wgpu/entry.h"
#include "core/support/error.h"

namespace nk {
namespace {

thread_local bool may_use_float32 = false;

}  // namespace

bool allow_float32(bool allowed) { return std::exchange(may_use_float32, allowed); }

bool narrows_float64(Device device) {
  return may_use_float32 && device.kind == DeviceKind::wgpu && !wgpu::has_float64(device.index);
}

void check_precision(Device device, const Operation& operation) {
  if (device.kind != DeviceKind::wgpu || !wgpu::would_narrow(device.index, operation) ||
      may_use_float32) {
    return;
  }
  fail<UnsupportedError>(kernel_name(operation.kind),
                         ": this wgpu adapter cannot compute in float64; call it inside "
                         "nk.compile(..., allow_float32=True), which then computes in float32, "
                         "or use float32, or the cpu");
}

}  // namespace nk
