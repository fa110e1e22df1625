#pragma once

#include "backends/cuda/api/driver.h"

// The part of the driver that only memory shared with other libraries needs.

namespace nk::cuda {

#define NK_CUDA_SHARING_CONSTANTS(X) X(kDeviceOfPointer, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)

#define NK_CUDA_SHARING_FUNCTIONS(X)                                 \
  X(wait_for_context, cuCtxSynchronize, int())                       \
  X(release_primary_context, cuDevicePrimaryCtxRelease_v2, int(int)) \
  X(get_pointer_attribute, cuPointerGetAttribute, int(void*, int, DevicePointer))

NK_CUDA_SHARING_CONSTANTS(NK_DECLARE_CONSTANT)

struct Sharing {
  NK_CUDA_SHARING_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Loaded on first use. Throws as `driver` does.
const Sharing& sharing();

}  // namespace nk::cuda
