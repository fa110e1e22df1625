#include "backends/wgpu/runtime/pace.h"

#include <algorithm>

namespace nk::wgpu {
namespace {

// So many small kernels fit a submission, whose own cost they then outweigh.
constexpr double kSmallKernelsInSubmission = 32;
// How many times slower float64 is on a gaming card.
constexpr double kSlowestFloat64 = 64;
constexpr int kMostMeasurements = 4;

}  // namespace

void Pace::set_most_work(double work) {
  const std::scoped_lock lock(mutex_);
  measurements_ = kMostMeasurements;
  rate_ = work / kSeconds;
}

void Pace::prepare_for(double work) {
  if (is_small(work)) return;
  const std::scoped_lock lock(mutex_);
  if (measurements_ == 0) {
    rate_ = measure(DType::float32);
    ++measurements_;
  } else if (work > 2 * most_work() && measurements_ < kMostMeasurements) {
    // Another program may have held the device then, and needless slices would cost for ever.
    rate_ = std::max(peak_rate(), measure(DType::float32));
    ++measurements_;
  }
}

double Pace::work_of_float64(double operations) {
  const double most = operations * kSlowestFloat64;
  prepare_for(most);
  if (is_small(most)) return most;
  const std::scoped_lock lock(mutex_);
  if (float64_rate_ == 0) float64_rate_ = measure(DType::float64);
  return operations * std::clamp(peak_rate() / float64_rate_, 1.0, kSlowestFloat64);
}

bool Pace::is_small(double work) const { return work * kSmallKernelsInSubmission < most_work(); }

// A trial's time includes the wait for the device, which may be milliseconds on a desktop. So
// trials grow until their time is seen to grow with them.
double Pace::measure(DType dtype) const {
  constexpr std::int64_t kGrowth = 4;
  constexpr double kGrowthSeen = 2.5;
  constexpr double kShortestSeconds = 2e-3;
  constexpr double kLongestSeconds = 0.1;
  double rate = 0;
  double before = kLongestSeconds;
  int times_grown = 0;
  for (std::int64_t workgroups = 1;; workgroups *= kGrowth) {
    // The first of two may also compile the shader, or be held up.
    const Trial first = run_trial_(dtype, workgroups);
    const double seconds = std::min(first.seconds, run_trial_(dtype, workgroups).seconds);
    rate = std::max(rate, first.operations / seconds);
    times_grown = seconds > kGrowthSeen * before ? times_grown + 1 : 0;
    if (seconds > (times_grown >= 2 ? kShortestSeconds : kLongestSeconds)) return rate;
    before = seconds;
  }
}

}  // namespace nk::wgpu
