#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "backends/cuda/runtime/context.h"
#include "core/runtime/backend.h"

namespace nk::cuda {

// Thrown by a command that cannot be captured, before it has queued anything.
struct CaptureRefused : std::exception {};

// Captures one thread's launches into a CUDA graph, while other threads' go to the device.
class Capturer {
 public:
  explicit Capturer(const Context& context) : context_(context) {}

  // Null if the capture was refused, or spoiled, as it is when another library waits for the whole
  // device.
  std::unique_ptr<Capture> capture(const std::function<void()>& launches);

 private:
  const Context& context_;
  // Guards the capture stream.
  std::mutex mutex_;
};

}  // namespace nk::cuda
