#include "backends/cpu/runtime/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backends/cpu/entry.h"
#include "core/platform/platform.h"
#include "core/support/error.h"
#include "core/support/fork.h"

namespace nk::cpu {
namespace {

// Long enough to bridge the gap between two calls from Python.
constexpr std::chrono::microseconds kSpinTime{100};
constexpr std::chrono::duration<double, std::micro> kGrainTime{5};

// Returns false if `done` has not come true within kSpinTime.
template <class Condition>
bool spin_until(const Condition& done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#else
      asm volatile("isb");
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// One thread's place in the pool. Slot 0 is the caller's.
struct alignas(128) Slot {
  // The caller invites, and takes back an invitation that was not accepted in time, so that it
  // never waits for a thread to wake.
  enum State : std::uint8_t { idle, invited, working };

  std::atomic<State> state{idle};
  std::atomic<bool> asleep{false};
  std::atomic<std::int64_t> next_task{0};
  std::int64_t end_task = 0;
  std::mutex mutex;
  std::condition_variable alarm;

  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }

  void sleep() {
    std::unique_lock lock(mutex);
    asleep = true;
    // Even after a withdrawn invitation it is worth spinning again, so there is no loop here.
    if (state != invited) alarm.wait(lock);
    asleep = false;
  }

  void wake() {
    if (!asleep) return;
    {
      const std::scoped_lock lock(mutex);
    }
    alarm.notify_one();
  }
};

class ThreadPool {
 public:
  ThreadPool() { slots_.push_back(std::make_unique<Slot>()); }

  bool is_inherited() const { return depth_ != fork_depth(); }

  bool has_thread_awake() const { return awake_.load(std::memory_order_relaxed) > 0; }

  // Returns false, having done nothing, if another call has the pool.
  bool try_run(std::int64_t count, int threads, TaskFunction function, const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    threads_ = grow(threads);
    function_ = function;
    context_ = context;
    std::fegetenv(&environment_);
    for (int i = 0; i < threads_; ++i) {
      slots_[i]->next_task.store(count * i / threads_, std::memory_order_relaxed);
      slots_[i]->end_task = count * (i + 1) / threads_;
    }
    // Backwards, so that a thread finds those that it wakes already invited.
    for (int i = threads_ - 1; i > 0; --i) slots_[i]->state.store(Slot::invited, kRelease);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    work(0);
    for (int i = 1; i < threads_; ++i) {
      Slot& slot = *slots_[i];
      if (slot.change(Slot::invited, Slot::idle)) continue;
      const auto has_left = [&] { return slot.state == Slot::idle; };
      if (spin_until(has_left)) continue;
      while (!has_left()) std::this_thread::yield();
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, kRelease);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  static constexpr auto kRelease = std::memory_order_release;

  // Returns how many of the threads there are: the system may refuse some.
  int grow(int threads) noexcept {
    try {
      slots_.reserve(threads);
      for (int index = static_cast<int>(slots_.size()); index < threads; ++index) {
        auto slot = std::make_unique<Slot>();
        std::thread([this, index, own = slot.get()] { serve(*own, index); }).detach();
        slots_.push_back(std::move(slot));
      }
      return threads;
    } catch (const std::exception&) {
      return static_cast<int>(slots_.size());
    }
  }

  // A thread that has ended early stays awake for a while longer, or it would be late for the next
  // call, and the others would then end early in turn.
  bool spin_for_invitation(const Slot& slot) const {
    constexpr int kMostRounds = 10;
    for (int round = 0; round < kMostRounds; ++round) {
      const bool was_busy = busy_.load(std::memory_order_relaxed);
      if (spin_until([&] { return slot.state == Slot::invited; })) return true;
      if (!was_busy) break;
      std::this_thread::yield();
    }
    return false;
  }

  [[noreturn]] void serve(Slot& slot, int index) {
    ++awake_;
    for (;;) {
      if (!spin_for_invitation(slot)) {
        --awake_;
        slot.sleep();
        ++awake_;
      }
      if (!slot.change(Slot::invited, Slot::working)) continue;
      // The caller's rounding and flushing modes, or results would depend on who ran a task.
      std::fesetenv(&environment_);
      work(index);
      slot.state.store(Slot::idle, kRelease);
    }
  }

  void work(int index) noexcept {
    // Threads wake one another as a tree, which spares the caller most of the system calls.
    for (int child = 4 * index + 1; child < std::min(4 * index + 5, threads_); ++child) {
      slots_[child]->wake();
    }
    try {
      for (int i = 0; i < threads_; ++i) {
        Slot& owner = *slots_[(index + i) % threads_];
        while (owner.next_task.load(std::memory_order_relaxed) < owner.end_task) {
          const std::int64_t task = owner.next_task.fetch_add(1, std::memory_order_relaxed);
          if (task >= owner.end_task || failed_.load(std::memory_order_relaxed)) break;
          function_(context_, task, index);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  const int depth_ = fork_depth();
  std::atomic<bool> busy_{false};
  std::atomic<int> awake_{0};
  std::vector<std::unique_ptr<Slot>> slots_;

  // The call in progress.
  int threads_ = 0;
  TaskFunction function_ = nullptr;
  const void* context_ = nullptr;
  std::fenv_t environment_{};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

// A child of `fork` abandons its parent's pool, whose threads and locks mean nothing there.
ThreadPool& pool() {
  static std::atomic<ThreadPool*> shared{nullptr};
  ThreadPool* current = shared.load();
  if (current != nullptr && !current->is_inherited()) return *current;
  auto fresh = std::make_unique<ThreadPool>();
  return shared.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

// A thread's latest lone calls, between which the other threads would have stayed awake.
struct Burst {
  std::chrono::steady_clock::duration spent;
  std::chrono::steady_clock::time_point latest;
};
thread_local Burst burst;

// 0 unless all of `digits` is a positive number.
int parse_count(std::string_view digits) {
  int count = 0;
  const char* begin = digits.data();
  const char* end = begin + digits.size();
  return std::from_chars(begin, end, count).ptr == end ? std::max(count, 0) : 0;
}

int default_thread_count() {
  if (const std::string own = platform::environment("NUMKERN_NUM_THREADS"); !own.empty()) {
    if (const int count = parse_count(own)) return count;
    fail<ValueError>("NUMKERN_NUM_THREADS is '", own, "', but must be a positive whole number");
  }
  // This one may list a count for each level of nesting, and is not ours to reject.
  const std::string openmp = platform::environment("OMP_NUM_THREADS");
  const int count = parse_count(openmp.substr(0, openmp.find(',')));
  return count > 0 ? count : platform::usable_cores();
}

// 0 until it is set or first needed.
std::atomic<int> thread_count{0};

}  // namespace

void set_num_threads(int count) { thread_count = std::clamp(count, 1, kMostThreads); }

int num_threads() {
  int count = thread_count.load(std::memory_order_relaxed);
  if (count == 0)
    thread_count.compare_exchange_strong(count, std::min(default_thread_count(), kMostThreads));
  return thread_count.load(std::memory_order_relaxed);
}

bool ThreadChoice::begin_alone(double grains) {
  if (num_threads() == 1 || pool().has_thread_awake()) return false;
  const auto now = std::chrono::steady_clock::now();
  if (now - burst.latest > kSpinTime) burst.spent = {};
  burst.latest = now;
  return burst.spent < (kGrainsToWake - grains) * kGrainTime;
}

void ThreadChoice::end_alone() {
  const auto now = std::chrono::steady_clock::now();
  burst.spent += now - std::exchange(burst.latest, now);
}

void run_tasks(std::int64_t count, int max_threads, TaskFunction function, const void* context) {
  const auto threads =
      static_cast<int>(std::min<std::int64_t>({count, max_threads, num_threads()}));
  if (threads > 1 && pool().try_run(count, threads, function, context)) return;
  for (std::int64_t task = 0; task < count; ++task) function(context, task, 0);
}

}  // namespace nk::cpu
