#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/dtype.h"

// A desktop's driver resets a GPU that spends about two seconds on one submission, and wgpu-native
// then aborts the process. So each submission holds a bounded amount of work.
//
// Work is counted in the float32 operations that the adapter could do meanwhile, at its peak. Only
// where submissions end depends on the clock, and no result depends on that.

namespace nk::wgpu {

// High even for a gaming card, whose arithmetic outruns its memory most.
inline constexpr double kWorkOfByte = 64;
// A product's tiles are known to run near the peak on NVIDIA's cards, so there they need less of a
// margin. Each cut idles the card for about as long as a tile takes.
inline constexpr double kWorkOfTunedProduct = 0.25;

// How much work one submission may hold. Thread-safe.
class Pace {
 public:
  struct Trial {
    double operations;
    double seconds;
  };
  // Runs so many workgroups of multiply-adds, and waits for them.
  using RunTrial = std::function<Trial(DType dtype, std::int64_t workgroups)>;

  explicit Pace(RunTrial run_trial) : run_trial_(std::move(run_trial)) {}

  // In float32 operations a second.
  double peak_rate() const { return rate_.load(std::memory_order_relaxed); }
  double most_work() const { return peak_rate() * kSeconds; }
  // For tests. Nothing is measured afterwards.
  void set_most_work(double work);

  // Until the adapter is measured it counts as the slowest, which costs small kernels nothing. So
  // it is measured for the first kernel whose work is large.
  void prepare_for(double work);
  // Of so many float64 operations. Their rate is measured in the same way.
  double work_of_float64(double operations);

 private:
  // A kernel may run at a thirtieth of the peak, and still end in time.
  static constexpr double kSeconds = 0.05;
  // The graphics of a small laptop's processor.
  static constexpr double kSlowestRate = 5e10;

  bool is_small(double work) const;
  double measure(DType dtype) const;

  RunTrial run_trial_;
  std::atomic<double> rate_ = kSlowestRate;
  std::mutex mutex_;
  int measurements_ = 0;
  double float64_rate_ = 0;
};

}  // namespace nk::wgpu
