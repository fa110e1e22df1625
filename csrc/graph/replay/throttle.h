#pragma once

#include <atomic>
#include <chrono>

#include "core/runtime/context.h"

// Work is estimated in bytes of memory traffic, with arithmetic and the launch itself counted as
// the bytes that could be moved meanwhile.

namespace nk::graph {

double estimate_work(const Operation& operation, DeviceKind device);

// Cuts a long run into stretches, between which it can be interrupted. A GPU finishes each before
// the next is queued, since nothing can stop work that it has been given. Thread-safe.
class Throttle {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Throttle(Context& context);

  // The work of one stretch. It is constant on a device that captures.
  double allowance() const { return allowance_.load(std::memory_order_relaxed); }
  // Whether a run with this much work to go is worth cutting again.
  bool is_long(double work) const { return work > 2 * allowance(); }

  // When the stretch begins, for `pause`.
  Clock::time_point start() const { return adapts_ ? Clock::now() : Clock::time_point(); }
  // Ends a stretch: waits for a GPU, and throws if the run is interrupted. Not while capturing or
  // submitting together, nor with a lock held.
  void pause(double work, Clock::time_point start);

 private:
  Context& context_;
  // wgpu's devices differ a thousandfold in speed, so there the allowance follows the clock.
  bool adapts_;
  std::atomic<double> allowance_;
};

}  // namespace nk::graph
