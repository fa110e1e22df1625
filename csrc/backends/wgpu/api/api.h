#pragma once

#include <wgpu.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace nk::wgpu {

// clang-format off
#define NK_WGPU_OBJECTS(X) \
  X(BindGroup) X(BindGroupLayout) X(Buffer) X(CommandBuffer) X(CommandEncoder) \
  X(ComputePassEncoder) X(ComputePipeline) X(PipelineLayout) X(ShaderModule)

#define NK_WGPU_FUNCTIONS(X) \
  X(AdapterGetInfo) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterInfoFreeMembers) \
  X(AdapterRequestDevice) X(BufferGetConstMappedRange) X(BufferGetMappedRange) X(BufferMapAsync) \
  X(BufferUnmap) X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer) \
  X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderFinish) \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) \
  X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderSetImmediates) \
  X(ComputePassEncoderSetPipeline) X(CreateInstance) X(DeviceCreateBindGroup) \
  X(DeviceCreateBindGroupLayout) X(DeviceCreateBuffer) X(DeviceCreateCommandEncoder) \
  X(DeviceCreateComputePipeline) X(DeviceCreatePipelineLayout) X(DeviceCreateShaderModuleTrusted) \
  X(DeviceGetQueue) X(DevicePoll) X(InstanceEnumerateAdapters) X(QueueOnSubmittedWorkDone) \
  X(QueueSubmitForIndex) X(QueueWriteBuffer)
// clang-format on

// wgpu-native's entry points, without their prefix.
struct Api {
#define NK_DECLARE(name) decltype(&wgpu##name) name;
#define NK_DECLARE_RELEASE(object) NK_DECLARE(object##Release)
  NK_WGPU_FUNCTIONS(NK_DECLARE)
  NK_WGPU_OBJECTS(NK_DECLARE_RELEASE)
#undef NK_DECLARE_RELEASE
#undef NK_DECLARE

  int loaded_at_depth;
};

// Opens the library on first use, or throws DeviceError.
const Api& api();

// Whether this is a forked child of the process that opened the library. The driver's threads do
// not exist there, so nothing may call it.
bool is_inherited();
void refuse_if_inherited();

struct Release {
#define NK_RELEASE(object)                              \
  void operator()(WGPU##object handle) const {          \
    if (!is_inherited()) api().object##Release(handle); \
  }
  NK_WGPU_OBJECTS(NK_RELEASE)
#undef NK_RELEASE
};

// Our reference to a wgpu object. Queued work holds references of its own.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView to_wgpu(std::string_view value) { return {value.data(), value.size()}; }

inline std::string_view from_wgpu(WGPUStringView value) {
  if (value.data == nullptr) return {};
  return value.length == WGPU_STRLEN ? value.data : std::string_view(value.data, value.length);
}

}  // namespace nk::wgpu
