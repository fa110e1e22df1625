#include "graph/replay/throttle.h"

#include <algorithm>

#include "core/runtime/interrupt.h"

namespace nk::graph {
namespace {

struct Scale {
  double launch;
  double first_allowance;
};

Scale scale_of(DeviceKind device) {
  switch (device) {
    // A pause is only a look at the clock.
    case DeviceKind::cpu: return {2e3, 1e6};
    // 10 ms on the fastest GPUs, and 100 ms on small ones.
    case DeviceKind::cuda: return {2e6, 3e10};
    // 100 ms on a software adapter.
    default: return {1e5, 1e8};
  }
}

constexpr std::chrono::duration<double> kWantedStretch{0.04};
// One stretch may be far cheaper than it looked, so it cannot speak for the next.
constexpr double kMostGrowth = 8;

}  // namespace

double estimate_work(const Operation& operation, DeviceKind device) {
  // A byte's time does 128 operations on 16 bits, 32 on 32 bits, or 8 on 64.
  const auto width =
      static_cast<double>(std::max<std::int64_t>(itemsize(operation.outputs[0].dtype), 2));
  return scale_of(device).launch + static_cast<double>(bytes_touched(operation)) +
         arithmetic(operation) * width * width / 512;
}

Throttle::Throttle(Context& context)
    : context_(context),
      adapts_(context.device().kind == DeviceKind::wgpu),
      allowance_(scale_of(context.device().kind).first_allowance) {}

void Throttle::pause(double work, Clock::time_point start) {
  if (!context_.device().is_cpu()) context_.backend().synchronize();
  if (adapts_) {
    const double fitting = work * (kWantedStretch / (Clock::now() - start));
    allowance_ = std::min(fitting, kMostGrowth * allowance());
  }
  poll_interrupt();
}

}  // namespace nk::graph
