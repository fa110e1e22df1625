#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/array.h"
#include "core/runtime/context.h"

namespace nk {

// Collects the launches and transfers of every thread, from its construction until `stop`. Several
// may be open at once, and each then sees them all.
class Profile {
 public:
  using Clock = std::chrono::steady_clock;

  struct Event {
    // "map(multiply, add)", "gemm", "upload"
    std::string name;
    // Of the operands that set the size of the work: "float32[3, 4]".
    std::string operands;
    // Each operand's distinct elements, once for reading and once for writing.
    std::int64_t bytes = 0;
    Device device;
    // As Python's threading.get_ident() gives it.
    std::uint64_t thread = 0;
    Clock::time_point start;
    Clock::time_point end;
  };

  Profile();
  ~Profile() { stop(); }
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  // Hands over the events, in the order in which they ended.
  std::vector<Event> stop();

  static bool any_is_open() { return open_count_.load(std::memory_order_relaxed) != 0; }

  // These do the work and record it. On a GPU they wait for the device before and after, so that
  // the host's clock sees that work alone.
  static void launch(Context& context, const Operation& operation, const Kernel& kernel,
                     const Arguments& arguments);
  static void transfer(Context& gpu, const Array& source, const std::function<void()>& work);

 private:
  static void measure(Context& context, Event event, const std::function<void()>& work);

  static std::atomic<int> open_count_;

  Clock::time_point start_ = Clock::now();
  int opened_at_depth_ = fork_depth();
  std::vector<Event> events_;
};

}  // namespace nk
