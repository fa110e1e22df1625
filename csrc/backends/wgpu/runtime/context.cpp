#include "backends/wgpu/runtime/context.h"

#include <optional>
#include <utility>
#include <vector>

#include "core/support/error.h"

namespace nk::wgpu {
namespace {

struct ReportedError {
  WGPUErrorType type;
  std::string message;

  // wgpu-native gives some of these two the type of a validation error.
  bool is_out_of_memory() const {
    return type == WGPUErrorType_OutOfMemory || says("Not enough memory");
  }
  bool is_loss() const { return says("device is lost"); }

  bool says(std::string_view words) const { return message.find(words) != std::string::npos; }
};

// wgpu reports an error from within the call that caused it, so each thread keeps its own.
thread_local std::optional<ReportedError> first_error;

void record_error(const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void*, void*) {
  if (!first_error) first_error = {type, std::string(from_wgpu(message))};
}

std::vector<WGPUFeatureName> feature_names(const Features& features) {
  std::vector<WGPUFeatureName> names;
  const auto add = [&](bool wanted, WGPUNativeFeature name) {
    if (wanted) names.push_back(static_cast<WGPUFeatureName>(name));
  };
  add(features.int64, WGPUNativeFeature_ShaderInt64);
  add(features.float64, WGPUNativeFeature_ShaderF64);
  add(features.subgroups, WGPUNativeFeature_Subgroup);
  add(features.immediates, WGPUNativeFeature_Immediates);
  return names;
}

}  // namespace

Context::Context(const Adapter& adapter, Features allowed)
    : adapter_(adapter),
      features_{.int64 = adapter.features.int64 && allowed.int64,
                .float64 = adapter.features.float64 && allowed.float64 && allowed.int64,
                .subgroups = adapter.features.subgroups && allowed.subgroups,
                .immediates = adapter.features.immediates && allowed.immediates} {
  const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message,
                          void* self,
                          void*) { static_cast<Context*>(self)->lose(from_wgpu(message)); };
  const std::vector<WGPUFeatureName> names = feature_names(features_);
  const WGPUDeviceDescriptor descriptor{
      .requiredFeatureCount = names.size(),
      .requiredFeatures = names.data(),
      .requiredLimits = &adapter.limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_loss,
                                 .userdata1 = this},
      .uncapturedErrorCallbackInfo = {.callback = record_error}};

  // wgpu-native answers before the request returns.
  const auto on_answer = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                            void* result, void* reason) {
    *static_cast<WGPUDevice*>(result) = device;
    *static_cast<std::string*>(reason) = from_wgpu(message);
  };
  std::string reason;
  api().AdapterRequestDevice(adapter.handle, &descriptor,
                             {.mode = WGPUCallbackMode_AllowSpontaneous,
                              .callback = on_answer,
                              .userdata1 = static_cast<void*>(&device_),
                              .userdata2 = &reason});
  if (device_ == nullptr) fail<DeviceError>("wgpu cannot open ", adapter.info.name, ": ", reason);
}

Owned<WGPUBuffer> Context::try_create_buffer(std::size_t bytes, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  Owned<WGPUBuffer> buffer(api().DeviceCreateBuffer(device_, &descriptor));
  if (first_error && first_error->is_out_of_memory()) {
    first_error.reset();
    buffer.reset();
  }
  check("allocate a buffer");
  return buffer;
}

Owned<WGPUBuffer> Context::create_buffer(std::size_t bytes, WGPUBufferUsage usage) {
  Owned<WGPUBuffer> buffer = try_create_buffer(bytes, usage);
  if (!buffer) {
    fail<MemoryError>("wgpu cannot allocate a working buffer of ", byte_count_text(bytes));
  }
  return buffer;
}

void Context::check(std::string_view action) {
  if (!first_error && !lost_) return;
  const std::optional<ReportedError> error = std::exchange(first_error, std::nullopt);
  if (error && error->is_loss()) lose(error->message);
  if (error && !lost_) fail<DeviceError>("wgpu failed to ", action, ": ", error->message);
  fail<DeviceError>("the wgpu device ", adapter_.info.name,
                    " and its arrays are lost; restart the process. Cause: ", loss_reason_);
}

void Context::check_or_lose(std::string_view action) {
  if (first_error) lose(text("failed to ", action, ": ", first_error->message));
  check(action);
}

void Context::lose(std::string_view reason) {
  std::call_once(first_loss_, [&] {
    loss_reason_ = reason;
    lost_ = true;
  });
}

}  // namespace nk::wgpu
