#include "ops/live/fused.h"

#include <unordered_map>

#include "graph/record/recorder.h"
#include "ops/live/live.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

std::shared_ptr<graph::Plans> plans_of_eager_calls(Context& context) {
  // Never destroyed, like the devices whose kernels they hold.
  static auto& mutex = *new ForkSafeMutex;
  static auto& by_context = *new std::unordered_map<Context*, std::shared_ptr<graph::Plans>>;
  std::unique_lock lock(mutex);
  if (const auto known = by_context.find(&context); known != by_context.end()) return known->second;
  lock.unlock();
  // A first call that ran unfused would round otherwise than the second.
  const auto plans = std::make_shared<graph::Plans>(context, graph::Plans::When::always);
  lock.lock();
  return by_context.try_emplace(&context, plans).first->second;
}

}  // namespace

void run_fused(Device device, const std::function<void()>& work) {
  if (device.is_cpu() || graph::Recorder::active() != nullptr || Live::active() != nullptr)
    return work();
  Live live(plans_of_eager_calls(context(device)));
  const auto deactivate = [](Live*) { Live::activate(nullptr); };
  const std::unique_ptr<Live, decltype(deactivate)> deactivates_on_leaving(&live);
  Live::activate(&live);
  work();
  live.finish();
}

}  // namespace nk
