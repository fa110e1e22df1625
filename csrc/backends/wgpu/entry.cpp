#include "backends/wgpu/entry.h"

#include "core/error.h"

namespace nk::wgpu {

std::vector<DeviceInfo> enumerate() { fail<DeviceError>("the wgpu back end is not built"); }

std::unique_ptr<Backend> open(int) { fail<DeviceError>("the wgpu back end is not built"); }

}  // namespace nk::wgpu
