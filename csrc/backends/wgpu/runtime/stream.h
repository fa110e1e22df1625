#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "backends/wgpu/runtime/bind_groups.h"
#include "backends/wgpu/runtime/pace.h"
#include "backends/wgpu/runtime/pipelines.h"
#include "backends/wgpu/runtime/repeats.h"
#include "core/operations/fault.h"

namespace nk::wgpu {

// The device's work, in order. Commands gather in one open batch, which is submitted when it is
// full, when it has all the work that the pace allows, or when somebody waits. Hold `lock()` around
// every other method.
class Stream {
 public:
  Stream(Context& context, const Pipelines& pipelines, const Pace& pace);

  // Throws DeviceError if the device cannot take work.
  [[nodiscard]] std::unique_lock<std::mutex> lock();

  // `blocks` are in the order of their bindings, without the fault record.
  void dispatch(const std::shared_ptr<const Pipeline>& pipeline, TrackedBuffers blocks,
                std::span<const std::uint32_t> parameters, Grid grid, double work);
  // Offsets and sizes are multiples of 4.
  void copy(TrackedBuffer& destination, std::size_t destination_offset, TrackedBuffer& source,
            std::size_t source_offset, std::size_t bytes);
  void write(TrackedBuffer& destination, std::size_t offset, const void* source, std::size_t bytes);

  // If a kernel may have recorded a Fault, moves the record to the start of `destination`.
  bool collect_fault(TrackedBuffer& destination);

  // Submits the open batch, and returns the index of the last submission.
  WGPUSubmissionIndex submit();
  // As `submit`, unless the batch is so short that submitting would cost more than it did.
  void submit_if_worthwhile();
  void wait(WGPUSubmissionIndex submission);
  void finish() { wait(submit()); }

  // Unlike the others, takes the lock itself, and works on a lost device.
  void release(std::unique_ptr<TrackedBuffer> block) noexcept;
  // Bytes released since the device was last idle, which queued work may be keeping alive.
  std::size_t lingering_bytes() const { return lingering_bytes_; }

 private:
  struct ExitGuard;

  WGPUCommandEncoder encoder();
  WGPUComputePassEncoder pass();
  void end_pass();
  std::uint32_t add_uniforms(std::span<const std::uint32_t> parameters);
  void count_command();
  void use_idle_time();

  Context& context_;
  const Pace& pace_;
  WGPUQueue queue_;
  std::mutex mutex_;
  BindGroups bind_groups_;

  Owned<WGPUCommandEncoder> encoder_;
  Owned<WGPUComputePassEncoder> pass_;
  std::uint64_t batch_ = 1;
  int commands_ = 0;
  double work_ = 0;
  // Since the last wait for all work.
  std::int64_t submitted_commands_ = 0;
  // Set by a callback, once the work that a wait is for has ended.
  bool is_done_ = false;
  std::deque<WGPUSubmissionIndex> in_flight_;
  WGPUSubmissionIndex last_submission_ = 0;
  std::size_t lingering_bytes_ = 0;

  // The open batch's parameters that are not immediates, and the buffer that they will go to.
  std::vector<std::uint32_t> uniforms_;
  Owned<WGPUBuffer> uniform_ring_;
  Owned<WGPUBindGroup> uniform_group_;
  Repeats repeats_{context_, uniform_group_};

  TrackedBuffer fault_record_;
  bool may_have_faulted_ = false;
};

}  // namespace nk::wgpu
