#pragma once

#include <array>
#include <cstddef>

#include "backends/wgpu/runtime/stream.h"

namespace nk::wgpu {

// Moves bytes between the host and blocks. Large transfers go in chunks through buffers that both
// can reach, so that the host copies one chunk while the device copies another.
// Hold the stream's lock around every method.
class Transfers {
 public:
  Transfers(Context& context, Stream& stream) : context_(context), stream_(stream) {}

  void upload(TrackedBuffer& destination, const std::byte* source, std::size_t bytes);
  // These two raise a pending Fault, unless told not to.
  void download(std::byte* destination, TrackedBuffer& source, std::size_t offset,
                std::size_t bytes, bool raises_fault = true);
  void synchronize();

 private:
  struct Stage {
    TrackedBuffer block;
    // The submission that used it last.
    WGPUSubmissionIndex submission = 0;
  };
  using Stages = std::array<Stage, 2>;

  void reserve(Stage& stage, std::size_t bytes, WGPUBufferUsage usage);
  // Waits until the host may touch the stage's first bytes.
  void map(Stage& stage, WGPUMapMode mode, std::size_t bytes);
  void read(Stage& stage, void* destination, std::size_t offset, std::size_t bytes);
  // Queues a copy of the fault record, if there may be one, for `raise_if_faulted`.
  bool request_fault();
  void raise_if_faulted();

  Context& context_;
  Stream& stream_;
  Stages outbound_;
  Stages inbound_;
  Stage fault_;
};

}  // namespace nk::wgpu
