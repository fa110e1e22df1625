#include "core/runtime/cache_budget.h"

#include <algorithm>

namespace nk {
namespace {

// The budget in multiples of the peak: at first, and for a loop that keeps coming back for more.
constexpr std::size_t kLeastPeaks = 3;
constexpr std::size_t kMostPeaks = 8;
// So little is not worth giving back.
constexpr std::size_t kSmallestPeak = std::size_t{256} << 10;
// A period is long enough that allocating the peak afresh costs little beside the work done in it.
constexpr std::size_t kPeaksPerPeriod = 64;
// A call on a tiny array takes about as long as writing this much.
constexpr std::size_t kLeastBytesPerUse = 4096;

}  // namespace

std::size_t CacheBudget::bytes() const {
  return std::min(kLeastPeaks * recent_peak() + regretted_, kMostPeaks * recent_peak());
}

std::size_t CacheBudget::stretch(std::size_t bound) const {
  return std::clamp(recent_peak(), bound, bound + regretted_);
}

void CacheBudget::note_use(std::size_t block_bytes, std::size_t in_use) {
  peak_ = std::max(peak_, in_use);
  period_bytes_ += std::max(block_bytes, kLeastBytesPerUse);
  if (period_bytes_ < kPeaksPerPeriod * recent_peak()) return;
  previous_peak_ = peak_;
  peak_ = in_use;
  period_bytes_ = 0;
  regretted_ = bytes() - kLeastPeaks * recent_peak();
}

void CacheBudget::note_miss(std::size_t size_class, std::size_t block_bytes) {
  if (evictions_[size_class] == 0) return;
  --evictions_[size_class];
  regretted_ += block_bytes;
}

void CacheBudget::reset(std::size_t in_use) {
  peak_ = in_use;
  previous_peak_ = period_bytes_ = regretted_ = 0;
  std::ranges::fill(evictions_, 0);
}

std::size_t CacheBudget::recent_peak() const {
  return std::max({peak_, previous_peak_, kSmallestPeak});
}

}  // namespace nk
