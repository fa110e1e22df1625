#include "core/runtime/context.h"

#include <mutex>

#include "core/runtime/profile.h"
#include "core/support/error.h"

namespace nk {

std::shared_ptr<const Kernel> Context::kernel_for(const Operation& operation) {
  std::unique_lock lock(mutex_);
  if (const auto* cached = kernels_.find(operation)) return *cached;
  lock.unlock();
  std::shared_ptr<const Kernel> kernel;
  try {
    kernel = backend_->prepare(normalize(operation));
  } catch (const MemoryError&) {
    // A back end may try candidate kernels on memory from outside the pool.
    pool_.empty_cache();
    kernel = backend_->prepare(normalize(operation));
  }
  lock.lock();
  // Held past the unlock, since a kernel's destructor may take locks of its own.
  const auto evicted = kernels_.insert(operation, kernel);
  lock.unlock();
  return kernel;
}

void Context::launch(Operation& operation, std::span<const Buffer> outputs,
                     std::span<const Buffer> inputs, std::span<const ScalarBits> scalars) {
  describe_addresses(operation, device_.kind, outputs, inputs);
  const std::shared_ptr<const Kernel> kernel = kernel_for(operation);
  SmallVector<std::shared_ptr<void>, 4> blocks;
  SmallVector<Buffer, 4> scratch;
  for (const std::size_t bytes : kernel->scratch_bytes)
    scratch.push_back({blocks.emplace_back(pool_.allocate(bytes)).get()});
  const Arguments arguments{outputs, inputs, scalars, scratch};
  if (Profile::any_is_open()) return Profile::launch(*this, operation, *kernel, arguments);
  kernel->launch(arguments);
}

void Context::forget_kernels() {
  const std::scoped_lock lock(mutex_);
  kernels_.clear();
}

}  // namespace nk
