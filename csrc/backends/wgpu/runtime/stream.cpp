#include "backends/wgpu/runtime/stream.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/dims.h"
#include "core/platform/platform.h"

namespace nk::wgpu {
namespace {

// A submission costs as much as several dispatches.
constexpr int kCommandsWorthSubmitting = 12;
constexpr int kCommandsPerBatch = 64;
// Enough to keep the device busy. Beyond it the host waits, so that memory stays flat.
constexpr std::size_t kBatchesInFlight = 4;
constexpr std::chrono::milliseconds kLongestSpin{1};
constexpr std::size_t kUniformRingBytes = 65536;
constexpr std::size_t kFaultRecordBytes = 64;

}  // namespace

// A software driver compiles and runs shaders on threads of this process, and crashes if `exit`
// destroys its compiler under them. Thread-local destructors run before all static ones.
struct Stream::ExitGuard {
  // NOLINTNEXTLINE(bugprone-exception-escape): only the first call of api() can throw
  ~ExitGuard() {
    if (is_inherited()) return;
    for (Stream* stream : streams) {
      const std::scoped_lock lock(stream->mutex_);
      if (!stream->context_.is_lost()) api().DevicePoll(stream->context_.device(), 1, nullptr);
    }
  }

  static void watch(Stream* stream) {
    // Windows ends the driver's threads first, and waiting for them would hang.
    if (platform::kIsWindows) return;
    thread_local ExitGuard guard;
    if (std::ranges::count(guard.streams, stream) == 0) guard.streams.push_back(stream);
  }

  std::vector<Stream*> streams;
};

Stream::Stream(Context& context, const Pipelines& pipelines, const Pace& pace)
    : context_(context),
      pace_(pace),
      queue_(api().DeviceGetQueue(context.device())),
      bind_groups_(context),
      uniform_ring_(context.create_buffer(kUniformRingBytes + kMaxParameterBytes,
                                          WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)),
      fault_record_{context.create_buffer(kFaultRecordBytes, kBlockUsage), kFaultRecordBytes} {
  const WGPUBindGroupEntry entry{.buffer = uniform_ring_.get(), .size = kMaxParameterBytes};
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipelines.uniform_layout(), .entryCount = 1, .entries = &entry};
  uniform_group_.reset(api().DeviceCreateBindGroup(context.device(), &descriptor));
  context.check("bind the parameter buffer");
}

std::unique_lock<std::mutex> Stream::lock() {
  refuse_if_inherited();
  std::unique_lock lock(mutex_);
  context_.check("queue work");
  return lock;
}

void Stream::dispatch(const std::shared_ptr<const Pipeline>& pipeline, TrackedBuffers blocks,
                      std::span<const std::uint32_t> parameters, Grid grid, double work) {
  if (work_ + work > pace_.most_work()) submit();
  work_ += work;
  if (pipeline->signature.reports_faults) {
    blocks.push_back(&fault_record_);
    std::rotate(blocks.begin(), blocks.end() - 1, blocks.end());
    may_have_faulted_ = true;
  }
  if (bind_groups_.is_full()) repeats_.forget();
  WGPUBindGroup group = bind_groups_.get(pipeline->buffer_layout, blocks);
  for (TrackedBuffer* block : blocks) block->last_batch = batch_;

  const bool is_immediate = pipeline->signature.immediate_bytes > 0;
  const std::uint32_t offset = is_immediate ? 0 : add_uniforms(parameters);
  repeats_.record(pass(), pipeline, group, is_immediate ? parameters : std::span(&offset, 1), grid);
  count_command();
}

void Stream::copy(TrackedBuffer& destination, std::size_t destination_offset, TrackedBuffer& source,
                  std::size_t source_offset, std::size_t bytes) {
  end_pass();
  repeats_.spoil();
  api().CommandEncoderCopyBufferToBuffer(encoder(), source.buffer.get(), source_offset,
                                         destination.buffer.get(), destination_offset, bytes);
  destination.last_batch = source.last_batch = batch_;
  count_command();
}

void Stream::write(TrackedBuffer& destination, std::size_t offset, const void* source,
                   std::size_t bytes) {
  // The write lands before the open batch, which may still need what a recycled block holds.
  if (destination.last_batch == batch_) submit();
  api().QueueWriteBuffer(queue_, destination.buffer.get(), offset, source, bytes);
  context_.check("upload");
  count_command();
}

bool Stream::collect_fault(TrackedBuffer& destination) {
  if (!std::exchange(may_have_faulted_, false)) return false;
  copy(destination, 0, fault_record_, 0, sizeof(Fault));
  api().CommandEncoderClearBuffer(encoder(), fault_record_.buffer.get(), 0, sizeof(Fault));
  count_command();
  return true;
}

WGPUSubmissionIndex Stream::submit() {
  if (commands_ == 0) return last_submission_;
  if (!uniforms_.empty()) {
    // Ordered after earlier batches, so each can start the ring afresh.
    api().QueueWriteBuffer(queue_, uniform_ring_.get(), 0, uniforms_.data(),
                           std::span(uniforms_).size_bytes());
    uniforms_.clear();
  }
  end_pass();
  Owned<WGPUCommandBuffer> finished = repeats_.take();
  if (!finished) finished.reset(api().CommandEncoderFinish(encoder(), nullptr));
  encoder_.reset();
  submitted_commands_ += std::exchange(commands_, 0);
  work_ = 0;
  ++batch_;
  // wgpu-native aborts the process on a submission that it cannot accept.
  context_.check_or_lose("encode queued work");

  if (context_.adapter().info.is_software) ExitGuard::watch(this);
  WGPUCommandBuffer commands = finished.get();
  last_submission_ = api().QueueSubmitForIndex(queue_, 1, &commands);
  in_flight_.push_back(last_submission_);
  if (in_flight_.size() > kBatchesInFlight) wait(in_flight_.front());
  return last_submission_;
}

void Stream::submit_if_worthwhile() {
  if (commands_ >= kCommandsWorthSubmitting) submit();
}

void Stream::wait(WGPUSubmissionIndex submission) {
  if (submission == last_submission_ && !in_flight_.empty()) use_idle_time();
  api().DevicePoll(context_.device(), submission > 0, submission > 0 ? &submission : nullptr);
  while (!in_flight_.empty() && in_flight_.front() <= submission) in_flight_.pop_front();
  if (in_flight_.empty() && commands_ == 0) lingering_bytes_ = 0;
  context_.check_or_lose("wait for queued work");
}

// Before a wait for all work.
void Stream::use_idle_time() {
  submitted_commands_ = 0;
  is_done_ = false;
  const auto on_done = [](WGPUQueueWorkDoneStatus, WGPUStringView, void* is_done, void*) {
    *static_cast<bool*>(is_done) = true;
  };
  api().QueueOnSubmittedWorkDone(
      queue_,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_done, .userdata1 = &is_done_});
  const auto is_busy = [&] {
    api().DevicePoll(context_.device(), 0, nullptr);
    return !is_done_;
  };
  repeats_.end_turn(is_busy);
  // A thread that sleeps wakes late. But a software adapter needs the core.
  if (context_.adapter().info.is_software) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  while (is_busy() && std::chrono::steady_clock::now() < deadline) {
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only the first call of api() can throw
void Stream::release(std::unique_ptr<TrackedBuffer> block) noexcept {
  if (is_inherited()) return;
  const std::scoped_lock lock(mutex_);
  if (block->cached_uses > 0) repeats_.forget();
  bind_groups_.forget(*block);
  lingering_bytes_ += block->bytes;
}

WGPUCommandEncoder Stream::encoder() {
  if (!encoder_) encoder_.reset(api().DeviceCreateCommandEncoder(context_.device(), nullptr));
  return encoder_.get();
}

WGPUComputePassEncoder Stream::pass() {
  if (!pass_) pass_.reset(api().CommandEncoderBeginComputePass(encoder(), nullptr));
  return pass_.get();
}

void Stream::end_pass() {
  if (pass_) api().ComputePassEncoderEnd(pass_.get());
  pass_.reset();
}

// Gives their offset in the ring.
std::uint32_t Stream::add_uniforms(std::span<const std::uint32_t> parameters) {
  const auto offset = static_cast<std::uint32_t>(std::span(uniforms_).size_bytes());
  const std::size_t alignment = context_.limits().minUniformBufferOffsetAlignment;
  uniforms_.insert(uniforms_.end(), parameters.begin(), parameters.end());
  uniforms_.resize(round_up(uniforms_.size(), alignment / sizeof(std::uint32_t)));
  return offset;
}

void Stream::count_command() {
  context_.check_or_lose("record a command");
  // An idle device gets a short batch soon, and longer ones while it works on that.
  const bool is_full =
      ++commands_ >=
      std::clamp<std::int64_t>(submitted_commands_, kCommandsWorthSubmitting, kCommandsPerBatch);
  if (is_full || std::span(uniforms_).size_bytes() > kUniformRingBytes) {
    submit();
  }
}

}  // namespace nk::wgpu
