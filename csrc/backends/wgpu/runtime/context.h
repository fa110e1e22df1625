#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "backends/wgpu/api/adapters.h"

namespace nk::wgpu {

// An open wgpu device: what it can do, and what has gone wrong with it.
class Context {
 public:
  // Uses those of the adapter's features that are `allowed`.
  Context(const Adapter& adapter, Features allowed);

  WGPUDevice device() const { return device_; }
  const Features& features() const { return features_; }
  const WGPULimits& limits() const { return adapter_.limits; }
  const Adapter& adapter() const { return adapter_; }
  std::size_t largest_block() const { return adapter_.largest_block(); }

  // Null when the device is out of memory.
  Owned<WGPUBuffer> try_create_buffer(std::size_t bytes, WGPUBufferUsage usage);
  // Throws MemoryError instead.
  Owned<WGPUBuffer> create_buffer(std::size_t bytes, WGPUBufferUsage usage);

  // Throws DeviceError if a wgpu call on this thread has failed since the last check, or if the
  // device is lost.
  void check(std::string_view action);
  // As `check`, where a failure drops queued work. Any array may then be wrong, so the device
  // counts as lost from there on.
  void check_or_lose(std::string_view action);
  bool is_lost() const { return lost_; }

 private:
  void lose(std::string_view reason);

  const Adapter& adapter_;
  Features features_;
  WGPUDevice device_ = nullptr;

  std::once_flag first_loss_;
  std::string loss_reason_;
  std::atomic<bool> lost_ = false;
};

}  // namespace nk::wgpu
