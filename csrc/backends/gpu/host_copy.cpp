#include "backends/gpu/host_copy.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <system_error>
#include <thread>

#include "core/dims.h"

namespace nk {
namespace {

constexpr std::size_t kPieceBytes = 256 << 10;
// A smaller copy is over before a sleeping thread has woken.
constexpr std::size_t kSmallestShared = 1 << 20;
constexpr unsigned kMostThreads = 8;
// Longer than the gap between two chunks of a transfer.
constexpr std::chrono::microseconds kSpinTime{500};

// Spins until `is_done` or for kSpinTime, and returns which.
template <class Condition>
bool spin_until(Condition is_done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

// Threads that take pieces of one copy at a time. The caller takes pieces too, and waits only for
// those that were taken, so it needs no helper to exist: a forked child has none.
class Crew {
 public:
  // False if it is busy with another copy.
  bool try_copy(std::byte* destination, const std::byte* source, std::size_t bytes) {
    if (is_busy_.exchange(true)) return false;
    hire();
    destination_ = destination;
    source_ = source;
    bytes_ = bytes;
    pieces_ = static_cast<int>(ceil_div(bytes, kPieceBytes));
    unfinished_ = pieces_;
    unclaimed_ = pieces_;
    unclaimed_.notify_all();
    take_pieces();
    while (!spin_until([&] { return unfinished_ == 0; })) std::this_thread::yield();
    is_busy_ = false;
    return true;
  }

 private:
  void hire() {
    static const unsigned cores = std::thread::hardware_concurrency();
    try {
      for (; threads_ < std::min(cores, kMostThreads); ++threads_) {
        std::thread(&Crew::serve, this).detach();
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      if (!spin_until([&] { return unclaimed_ > 0; })) unclaimed_.wait(0);
      take_pieces();
    }
  }

  void take_pieces() {
    for (int left = unclaimed_; left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      // The copy cannot end, or its description change, while this piece is unfinished.
      const std::size_t start = (pieces_ - left) * kPieceBytes;
      std::memcpy(destination_ + start, source_ + start, std::min(kPieceBytes, bytes_ - start));
      --unfinished_;
      left = unclaimed_;
    }
  }

  std::atomic<bool> is_busy_ = false;
  // With the caller's.
  unsigned threads_ = 1;
  std::byte* destination_ = nullptr;
  const std::byte* source_ = nullptr;
  std::size_t bytes_ = 0;
  int pieces_ = 0;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
};

// Its threads outlive static destructors, and it has none.
constinit Crew crew;

}  // namespace

void copy_on_threads(std::byte* destination, const std::byte* source, std::size_t bytes) {
  if (bytes < kSmallestShared || !crew.try_copy(destination, source, bytes)) {
    std::memcpy(destination, source, bytes);
  }
}

}  // namespace nk
