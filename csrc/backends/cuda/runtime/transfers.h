#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "backends/cuda/runtime/context.h"

namespace nk::cuda {

// Copies between pageable memory and the device through two pinned buffers: the host works on one
// while the device works on the other. Both methods need a Context::Scope.
class Transfers {
 public:
  explicit Transfers(const Context& context) : context_(context) {}

  // Has read `source` when it returns, but the copy may still be queued.
  void upload(DevicePointer destination, const std::byte* source, std::size_t bytes);
  void download(std::byte* destination, DevicePointer source, std::size_t bytes);

 private:
  // A part of a pinned buffer, and the event to record after the copy that uses it.
  struct Stage {
    std::byte* memory;
    EventHandle copied;
  };

  // Small requests share a buffer, so that they rarely wait for queued work.
  Stage take(std::size_t bytes);

  const Context& context_;
  // A forked child is refused a Scope, so a plain mutex serves.
  std::mutex mutex_;
  std::array<Stage, 2> buffers_{};
  std::size_t current_ = 0;
  std::size_t used_ = 0;
};

}  // namespace nk::cuda
