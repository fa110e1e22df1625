#include "core/runtime/interrupt.h"

#include <atomic>
#include <chrono>

#include "core/platform/platform.h"

namespace nk {
namespace {

// Python's hook may wait 5 ms for the GIL.
constexpr std::chrono::milliseconds kInterval{50};

std::atomic<InterruptHook> the_hook = nullptr;
thread_local std::chrono::nanoseconds next_call{0};
thread_local int uninterrupted_depth = 0;

}  // namespace

void set_interrupt_hook(InterruptHook hook) { the_hook = hook; }

Uninterrupted::Uninterrupted() { ++uninterrupted_depth; }

Uninterrupted::~Uninterrupted() { --uninterrupted_depth; }

void poll_interrupt() {
  const InterruptHook hook = the_hook.load(std::memory_order_relaxed);
  if (hook == nullptr || uninterrupted_depth > 0 || platform::coarse_now() < next_call) return;
  hook();
  next_call = platform::coarse_now() + kInterval;
}

}  // namespace nk
