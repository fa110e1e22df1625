#pragma once

#include <cstdint>

#include "backends/cpu/entry.h"

namespace nk::cpu {

// Work is estimated in grains: the least that repays handing it to a thread that is awake.
inline constexpr double kGrainCycles = 16000;
// Waking threads costs the caller system calls, and they start late and with cold caches.
inline constexpr double kGrainsToWake = 16;

// Decides whether a call of this much work runs alone, and must last as long as that call. A short
// one does while the threads sleep, until enough of them have come close together. No result may
// depend on the decision.
class ThreadChoice {
 public:
  explicit ThreadChoice(double grains)
      : is_alone_(grains >= 2 && grains < kGrainsToWake && begin_alone(grains)) {}
  ~ThreadChoice() {
    if (is_alone_) end_alone();
  }
  ThreadChoice(const ThreadChoice&) = delete;
  ThreadChoice& operator=(const ThreadChoice&) = delete;

  bool is_alone() const { return is_alone_; }

 private:
  static bool begin_alone(double grains);
  static void end_alone();

  const bool is_alone_;
};

using TaskFunction = void (*)(const void* context, std::int64_t task, int slot);
void run_tasks(std::int64_t count, int max_threads, TaskFunction function, const void* context);

// Calls body(task, slot) for each task in [0, count), on at most `max_threads` threads, the
// caller's among them. Calls that run at once have different slots, all below `max_threads`, which
// can index scratch memory. Each thread starts on its own run of tasks and then helps the others.
//
// A task must never wait for another: while the pool is busy, as it is in a nested call, they all
// run on the caller's thread. The first exception is thrown again once the running tasks have
// ended.
template <class Body>
void parallel_for(std::int64_t count, int max_threads, const Body& body) {
  if (count == 1) return body(std::int64_t{0}, 0);
  const TaskFunction call = [](const void* context, std::int64_t task, int slot) {
    (*static_cast<const Body*>(context))(task, slot);
  };
  run_tasks(count, max_threads, call, &body);
}

// Calls body(task), on as many threads as num_threads allows.
template <class Body>
void parallel_for(std::int64_t count, const Body& body) {
  parallel_for(count, INT32_MAX, [&body](std::int64_t task, int) { body(task); });
}

}  // namespace nk::cpu
