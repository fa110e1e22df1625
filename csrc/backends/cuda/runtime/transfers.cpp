#include "backends/cuda/runtime/transfers.h"

#include <algorithm>
#include <utility>

#include "backends/gpu/host_copy.h"
#include "core/dims.h"

namespace nk::cuda {
namespace {

constexpr std::size_t kBufferBytes = 16 << 20;
constexpr std::size_t kCacheLine = 64;

}  // namespace

Transfers::Stage Transfers::take(std::size_t bytes) {
  if (used_ + bytes > kBufferBytes) {
    const std::size_t other = 1 - current_;
    if (buffers_[other].copied != nullptr) {
      check(driver().wait_for_event(buffers_[other].copied), "finish the queued work");
    }
    current_ = other;
    used_ = 0;
  }
  Stage& buffer = buffers_[current_];
  if (buffer.memory == nullptr) {
    void* pinned = nullptr;
    check(driver().allocate_pinned(&pinned, kBufferBytes, 0), "allocate pinned host memory");
    buffer.memory = static_cast<std::byte*>(pinned);
  }
  if (buffer.copied == nullptr) {
    check(driver().create_event(&buffer.copied, kUntimedEvent), "create an event");
  }
  const Stage stage{buffer.memory + used_, buffer.copied};
  used_ += round_up(bytes, kCacheLine);
  return stage;
}

void Transfers::upload(DevicePointer destination, const std::byte* source, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t at = 0; at < bytes; at += kBufferBytes) {
    const std::size_t size = std::min(kBufferBytes, bytes - at);
    const Stage stage = take(size);
    copy_on_threads(stage.memory, source + at, size);
    check(driver().copy_to_device(destination + at, stage.memory, size, context_.stream()),
          "upload");
    check(driver().record_event(stage.copied, context_.stream()), "upload");
  }
}

void Transfers::download(std::byte* destination, DevicePointer source, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto size_at = [&](std::size_t at) { return std::min(kBufferBytes, bytes - at); };
  const auto request = [&](std::size_t at) {
    if (at >= bytes) return Stage{};
    const Stage stage = take(size_at(at));
    check(driver().copy_to_host(stage.memory, source + at, size_at(at), context_.stream()),
          "download");
    check(driver().record_event(stage.copied, context_.stream()), "download");
    return stage;
  };
  Stage next = request(0);
  for (std::size_t at = 0; at < bytes; at += kBufferBytes) {
    const Stage stage = std::exchange(next, request(at + kBufferBytes));
    check(driver().wait_for_event(stage.copied), "finish the queued work");
    copy_on_threads(destination + at, stage.memory, size_at(at));
  }
}

}  // namespace nk::cuda
