#include "backends/cuda/entry.h"

#include "core/error.h"

namespace nk::cuda {

std::vector<DeviceInfo> enumerate() { fail<DeviceError>("the cuda back end is not built"); }

std::unique_ptr<Backend> open(int) { fail<DeviceError>("the cuda back end is not built"); }

}  // namespace nk::cuda
