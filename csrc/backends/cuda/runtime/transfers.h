#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "backends/cuda/runtime/context.h"

namespace nk::cuda {

// Copies between pageable memory and the device through pinned buffers. One core copies more slowly
// than the bus, so a large transfer is shared among several threads.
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

  // One thread's two buffers: it works on one while the device works on the other.
  class Lane {
   public:
    // Small requests share a buffer, so that they rarely wait for queued work.
    Stage take(std::size_t bytes);

   private:
    std::array<Stage, 2> buffers_{};
    std::size_t current_ = 0;
    std::size_t used_ = 0;
  };

  // Calls copy(lane, first, last) for shares of [0, bytes), each on a thread of its own.
  template <class Copy>
  void share_among_lanes(std::size_t bytes, Copy copy);

  const Context& context_;
  std::mutex mutex_;
  std::array<Lane, 8> lanes_;
};

}  // namespace nk::cuda
