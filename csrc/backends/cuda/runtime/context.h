#pragma once

#include <cstddef>

#include "backends/cuda/api/driver.h"
#include "core/fault.h"

namespace nk::cuda {

struct DeviceProperties {
  // The driver's handle.
  int device;
  // 10 * major + minor.
  int capability;
  int processors;
  std::size_t memory_bytes;
};
DeviceProperties device_properties(int index);

// A device's primary context, which other CUDA libraries in the process share, and our one stream.
class Context {
 public:
  // Makes the context current on this thread, and then puts back whichever was.
  class Scope {
   public:
    explicit Scope(const Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Driver& api_;
    bool has_pushed_ = false;
  };

  explicit Context(int index);

  const DeviceProperties& properties() const { return properties_; }
  StreamHandle stream() const { return stream_; }
  // Of the DeviceState that every kernel is given.
  DevicePointer state() const { return state_; }

  // These two need a Scope.
  void wait() const;
  // Raises and clears the fault that finished work has recorded, if there is one.
  void raise_pending_fault() const;

  // Calls `release` once queued work has finished. Errors are dropped: the resource is then lost
  // with the context, or belongs to the parent of this process.
  template <class Release>
  void release_when_idle(Release release) const noexcept {
    try {
      const Scope scope(*this);
      wait();
      release();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  DeviceProperties properties_;
  ContextHandle handle_ = nullptr;
  StreamHandle stream_ = nullptr;
  DevicePointer state_ = 0;
  // Pinned, and written by kernels.
  Fault* fault_ = nullptr;
};

}  // namespace nk::cuda
