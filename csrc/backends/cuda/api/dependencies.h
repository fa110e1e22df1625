#pragma once

#include "backends/cuda/api/driver.h"

// The part of the driver that says what a captured launch waits for. It came with CUDA 12.3, as did
// early starts in graphs.

namespace nk::cuda {

using NodeHandle = struct OpaqueNode*;
struct EdgeData;

#define NK_CUDA_DEPENDENCY_CONSTANTS(X) \
  X(kReplaceDependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES, 1)

// clang-format off
#define NK_CUDA_DEPENDENCY_FUNCTIONS(X)                                                       \
  X(get, cuStreamGetCaptureInfo_v3,                                                           \
    int(StreamHandle, int*, std::uint64_t*, GraphHandle*, const NodeHandle**, const EdgeData**, \
        std::size_t*))                                                                        \
  X(update, cuStreamUpdateCaptureDependencies_v2,                                             \
    int(StreamHandle, NodeHandle*, const EdgeData*, std::size_t, unsigned))
// clang-format on

NK_CUDA_DEPENDENCY_CONSTANTS(NK_DECLARE_CONSTANT)

struct Dependencies {
  NK_CUDA_DEPENDENCY_FUNCTIONS(NK_DECLARE_FUNCTION)
};

// Loaded on first use. Null if the driver is too old.
const Dependencies* dependencies();

}  // namespace nk::cuda
