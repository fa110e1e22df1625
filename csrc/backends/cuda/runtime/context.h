#pragma once

#include <cstddef>

#include "backends/cuda/api/driver.h"
#include "backends/cuda/device_state.h"
#include "core/operations/fault.h"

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

  // Sends this thread's launches to the capture stream.
  class Capture {
   public:
    explicit Capture(const Context& context) { capturing_ = &context; }
    ~Capture() {
      capturing_ = nullptr;
      state_number_ = 0;
    }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    // Gives the next launches another DeviceState than the last few had.
    static void take_next_state() { state_number_ = (state_number_ + 1) % kDeviceStates; }
  };

  explicit Context(int index);

  const DeviceProperties& properties() const { return properties_; }
  // Where this thread's work goes.
  StreamHandle stream() const { return is_capturing() ? capture_stream_ : stream_; }
  // It only ever captures: nothing runs on it.
  StreamHandle capture_stream() const { return capture_stream_; }
  bool is_capturing() const { return capturing_ == this; }
  // Of the DeviceState that this thread's kernels are given.
  DevicePointer state() const { return states_ + state_number_ * sizeof(DeviceState); }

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
  static inline thread_local const Context* capturing_ = nullptr;
  static inline thread_local std::size_t state_number_ = 0;

  DeviceProperties properties_;
  ContextHandle handle_ = nullptr;
  StreamHandle stream_ = nullptr;
  StreamHandle capture_stream_ = nullptr;
  DevicePointer states_ = 0;
  DevicePointer fault_claimed_ = 0;
  // Pinned, and written by kernels.
  Fault* fault_ = nullptr;
};

}  // namespace nk::cuda
