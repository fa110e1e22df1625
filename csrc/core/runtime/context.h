#pragma once

#include <memory>

#include "core/device.h"
#include "core/runtime/backend.h"
#include "core/support/fork.h"
#include "core/support/lru_cache.h"

namespace nk {

// An open device: its back end, its pool and the kernels prepared on it.
class Context {
 public:
  Context(Device device, std::unique_ptr<Backend> backend)
      : device_(device), backend_(std::move(backend)), pool_(device, *backend_) {}

  Device device() const { return device_; }
  Backend& backend() { return *backend_; }
  Pool& pool() { return pool_; }

  // Keyed by the operation as the caller spelt it, so that a repeated call skips `normalize` too.
  std::shared_ptr<const Kernel> kernel_for(const Operation& operation);
  void forget_kernels();
  // Runs or queues one operation, whose operands' addresses it describes first.
  void launch(Operation& operation, std::span<const Buffer> outputs, std::span<const Buffer> inputs,
              std::span<const ScalarBits> scalars);

 private:
  static constexpr std::size_t kCachedKernels = 2048;

  Device device_;
  std::unique_ptr<Backend> backend_;
  Pool pool_;
  ForkSafeMutex mutex_;
  LruCache<Operation, std::shared_ptr<const Kernel>> kernels_{kCachedKernels};
};

}  // namespace nk
