#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"
#include "core/device.h"
#include "core/fork.h"
#include "core/lru_cache.h"

namespace nk {

// An open device: its back end, its pool and the kernels prepared on it.
class Context {
 public:
  Context(Device device, std::unique_ptr<Backend> backend)
      : backend_(std::move(backend)), pool_(device, *backend_) {}

  Backend& backend() { return *backend_; }
  Pool& pool() { return pool_; }

  // Keyed by the operation as the caller spelt it, so that a repeated call skips `normalize` too.
  std::shared_ptr<const Kernel> kernel_for(const Operation& operation);
  void forget_kernels();

 private:
  static constexpr std::size_t kCachedKernels = 2048;

  std::unique_ptr<Backend> backend_;
  Pool pool_;
  ForkSafeMutex mutex_;
  LruCache<Operation, std::shared_ptr<const Kernel>> kernels_{kCachedKernels};
};

// Opens the device on first use. Contexts are never destroyed: arrays outlive static destructors.
Context& context(Device device);
std::vector<Context*> open_contexts();

}  // namespace nk
