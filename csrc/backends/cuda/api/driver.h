#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "backends/cuda/api/declare.h"

namespace nk::cuda {

using DevicePointer = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableHandle = struct OpaqueExecutable*;

// CUlaunchAttribute, with an int for its value.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  StreamHandle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

#define NK_CUDA_DRIVER_CONSTANTS(X)                                           \
  X(kMayStartEarly, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                \
  X(kCaptureSpoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)              \
  X(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                       \
  X(kProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)            \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)       \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)       \
  X(kMostSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)     \
  X(kNonBlockingStream, CU_STREAM_NON_BLOCKING, 1)                            \
  X(kUntimedEvent, CU_EVENT_DISABLE_TIMING, 2)                                \
  X(kMappedHostMemory, CU_MEMHOSTALLOC_DEVICEMAP, 2)

// clang-format off
#define NK_CUDA_DRIVER_FUNCTIONS(X)                                                               \
  X(initialize, cuInit, int(unsigned))                                                            \
  X(get_version, cuDriverGetVersion, int(int*))                                                   \
  X(get_error_text, cuGetErrorString, int(int, const char**))                                     \
  X(get_device_count, cuDeviceGetCount, int(int*))                                                \
  X(get_device, cuDeviceGet, int(int*, int))                                                      \
  X(get_device_name, cuDeviceGetName, int(char*, int, int))                                       \
  X(get_device_attribute, cuDeviceGetAttribute, int(int*, int, int))                              \
  X(get_device_memory, cuDeviceTotalMem_v2, int(std::size_t*, int))                               \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, int(ContextHandle*, int))                   \
  X(get_current_context, cuCtxGetCurrent, int(ContextHandle*))                                    \
  X(push_context, cuCtxPushCurrent_v2, int(ContextHandle))                                        \
  X(pop_context, cuCtxPopCurrent_v2, int(ContextHandle*))                                         \
  X(create_stream, cuStreamCreate, int(StreamHandle*, unsigned))                                  \
  X(wait_for_stream, cuStreamSynchronize, int(StreamHandle))                                      \
  X(create_event, cuEventCreate, int(EventHandle*, unsigned))                                     \
  X(record_event, cuEventRecord, int(EventHandle, StreamHandle))                                  \
  X(wait_for_event, cuEventSynchronize, int(EventHandle))                                         \
  X(allocate, cuMemAlloc_v2, int(DevicePointer*, std::size_t))                                    \
  X(free, cuMemFree_v2, int(DevicePointer))                                                       \
  X(allocate_pinned, cuMemHostAlloc, int(void**, std::size_t, unsigned))                          \
  X(get_mapped_address, cuMemHostGetDevicePointer_v2, int(DevicePointer*, void*, unsigned))       \
  X(copy_to_device, cuMemcpyHtoDAsync_v2,                                                         \
    int(DevicePointer, const void*, std::size_t, StreamHandle))                                   \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, int(void*, DevicePointer, std::size_t, StreamHandle))     \
  X(copy_on_device, cuMemcpyDtoDAsync_v2,                                                         \
    int(DevicePointer, DevicePointer, std::size_t, StreamHandle))                                 \
  X(fill_words, cuMemsetD32Async, int(DevicePointer, unsigned, std::size_t, StreamHandle))        \
  X(load_module, cuModuleLoadData, int(ModuleHandle*, const void*))                               \
  X(unload_module, cuModuleUnload, int(ModuleHandle))                                             \
  X(get_function, cuModuleGetFunction, int(FunctionHandle*, ModuleHandle, const char*))           \
  X(set_function_attribute, cuFuncSetAttribute, int(FunctionHandle, int, int))                    \
  X(begin_capture, cuStreamBeginCapture_v2, int(StreamHandle, int))                               \
  X(end_capture, cuStreamEndCapture, int(StreamHandle, GraphHandle*))                             \
  X(destroy_graph, cuGraphDestroy, int(GraphHandle))                                              \
  X(instantiate_graph, cuGraphInstantiateWithFlags,                                               \
    int(ExecutableHandle*, GraphHandle, std::uint64_t))                                           \
  X(destroy_executable, cuGraphExecDestroy, int(ExecutableHandle))                                \
  X(launch_graph, cuGraphLaunch, int(ExecutableHandle, StreamHandle))                             \
  X(launch, cuLaunchKernelEx, int(const LaunchConfig*, FunctionHandle, void**, void**))
// clang-format on

NK_CUDA_DRIVER_CONSTANTS(NK_DECLARE_CONSTANT)

struct Driver {
  NK_CUDA_DRIVER_FUNCTIONS(NK_DECLARE_FUNCTION)
  // 1000 * major + 10 * minor.
  int version = 0;
  // Older than Turing.
  bool has_only_old_cards = false;
  // The newest major version of CUDA whose libraries serve this driver and one of its cards.
  int toolkit_major = 0;
};

// Opened and initialised on first use. Throws DeviceError with the remedy.
const Driver& driver();

// Of the card with this index: 10 * major + minor, or 0 if the driver cannot tell.
int capability_of(const Driver& api, int index);

// False in a process forked after the driver was opened, where no call to it is safe.
bool driver_is_usable();

[[noreturn]] void fail_in_driver(int status, std::string_view action);

// Throws MemoryError or DeviceError: "cuda: cannot <action>: <the driver's reason>".
inline void check(int status, std::string_view action) {
  if (status != 0) fail_in_driver(status, action);
}

inline DevicePointer device_pointer(const void* address) {
  return reinterpret_cast<DevicePointer>(address);
}

}  // namespace nk::cuda
