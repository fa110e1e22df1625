#include "core/runtime/profile.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "core/platform/platform.h"

namespace nk {
namespace {

struct Registry {
  ForkSafeMutex mutex;
  std::vector<Profile*> open;
  // By kind of GPU: threads take turns, or each would time the others' work too.
  std::array<std::mutex, 3> turns;
};

Registry& registry() {
  // Never destroyed: a daemon thread may launch after static destructors have run.
  static Registry* const instance = new Registry;
  return *instance;
}

}  // namespace

std::atomic<int> Profile::open_count_ = 0;

Profile::Profile() {
  const std::scoped_lock lock(registry().mutex);
  registry().open.push_back(this);
  ++open_count_;
}

std::vector<Profile::Event> Profile::stop() {
  const std::scoped_lock lock(registry().mutex);
  if (std::erase(registry().open, this) != 0) --open_count_;
  return std::exchange(events_, {});
}

void Profile::launch(Context& context, const Operation& operation, const Kernel& kernel,
                     const Arguments& arguments) {
  measure(context,
          {kernel_name(operation.kind), main_operands(operation), bytes_touched(operation)},
          [&] { kernel.launch(arguments); });
}

void Profile::transfer(Context& gpu, const Array& source, const std::function<void()>& work) {
  measure(gpu,
          {source.device().is_cpu() ? "upload" : "download",
           operand_text(source.dtype(), source.shape()), source.nbytes()},
          work);
}

void Profile::measure(Context& context, Event event, const std::function<void()>& work) {
  event.device = context.device();
  event.thread = platform::thread_id();
  const bool is_queued = !event.device.is_cpu();
  std::unique_lock turn(registry().turns[static_cast<std::size_t>(event.device.kind)],
                        std::defer_lock);
  if (is_queued) {
    turn.lock();
    context.backend().synchronize();
  }
  event.start = Clock::now();
  work();
  if (is_queued) context.backend().synchronize();
  event.end = Clock::now();

  const std::scoped_lock lock(registry().mutex);
  // Nobody will read a profile that a forked child has inherited.
  open_count_ -= static_cast<int>(std::erase_if(registry().open, [](const Profile* profile) {
    return profile->opened_at_depth_ != fork_depth();
  }));
  for (Profile* profile : registry().open) {
    if (profile->start_ <= event.start) profile->events_.push_back(event);
  }
}

}  // namespace nk
