#include "backends/cuda/runtime/transfers.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

#include "core/dims.h"

namespace nk::cuda {
namespace {

constexpr std::size_t kBufferBytes = 2 << 20;
// Enough to repay starting a thread.
constexpr std::size_t kSmallestShare = 2 << 20;
constexpr std::size_t kCacheLine = 64;

}  // namespace

Transfers::Stage Transfers::Lane::take(std::size_t bytes) {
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

template <class Copy>
void Transfers::share_among_lanes(std::size_t bytes, Copy copy) {
  static const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t count =
      std::clamp<std::size_t>(bytes / kSmallestShare, 1, std::min(cores, lanes_.size()));
  const std::size_t share = round_up(ceil_div(bytes, count), kCacheLine);
  const auto run = [&](std::size_t i) {
    const Context::Scope scope(context_);
    copy(lanes_[i], i * share, std::min(bytes, (i + 1) * share));
  };

  // Refuses a forked child before the lock, which it may have inherited held.
  const Context::Scope scope(context_);
  const std::scoped_lock lock(mutex_);
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < count; ++i) {
    // If no thread can be started, the share runs on this one.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, run, i));
  }
  run(0);
  for (std::future<void>& helper : helpers) helper.get();
}

void Transfers::upload(DevicePointer destination, const std::byte* source, std::size_t bytes) {
  share_among_lanes(bytes, [&](Lane& lane, std::size_t first, std::size_t last) {
    for (std::size_t at = first; at < last; at += kBufferBytes) {
      const std::size_t size = std::min(kBufferBytes, last - at);
      const Stage stage = lane.take(size);
      std::memcpy(stage.memory, source + at, size);
      check(driver().copy_to_device(destination + at, stage.memory, size, context_.stream()),
            "upload");
      check(driver().record_event(stage.copied, context_.stream()), "upload");
    }
  });
}

void Transfers::download(std::byte* destination, DevicePointer source, std::size_t bytes) {
  share_among_lanes(bytes, [&](Lane& lane, std::size_t first, std::size_t last) {
    const auto size_at = [&](std::size_t at) { return std::min(kBufferBytes, last - at); };
    const auto request = [&](std::size_t at) {
      if (at >= last) return Stage{};
      const Stage stage = lane.take(size_at(at));
      check(driver().copy_to_host(stage.memory, source + at, size_at(at), context_.stream()),
            "download");
      check(driver().record_event(stage.copied, context_.stream()), "download");
      return stage;
    };
    Stage next = request(first);
    for (std::size_t at = first; at < last; at += kBufferBytes) {
      const Stage stage = std::exchange(next, request(at + kBufferBytes));
      check(driver().wait_for_event(stage.copied), "finish the queued work");
      std::memcpy(destination + at, stage.memory, size_at(at));
    }
  });
}

}  // namespace nk::cuda
