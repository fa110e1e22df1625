#pragma once

namespace nk {

// Called now and then from long work, on the thread that does it. It stops that work by throwing.
using InterruptHook = void (*)();
// For the whole process; null for none.
void set_interrupt_hook(InterruptHook hook);

// Calls the hook, unless this thread did so in the last few tens of milliseconds, which takes a few
// nanoseconds to find out. The hook may run any code, this library's too, so hold no lock.
void poll_interrupt();

// While one lives, this thread's work is not interrupted.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

}  // namespace nk
