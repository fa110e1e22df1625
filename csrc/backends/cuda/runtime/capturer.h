#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/api/dependencies.h"
#include "backends/cuda/runtime/context.h"
#include "backends/cuda/runtime/launch_order.h"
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

  // Before each launch of a capture. It will wait only for the earlier ones that it collides with.
  void begin_launch(std::span<const Footprint> footprints);

 private:
  const Context& context_;
  // Guards the capture stream, and the members below.
  std::mutex mutex_;
  LaunchOrder order_;
  // By launch, the graph's nodes with which it ends.
  std::vector<std::vector<NodeHandle>> last_nodes_;
};

}  // namespace nk::cuda
