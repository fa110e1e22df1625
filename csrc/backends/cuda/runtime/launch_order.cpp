#include "backends/cuda/runtime/launch_order.h"

namespace nk::cuda {
namespace {

bool collide(std::span<const Footprint> these, std::span<const Footprint> those) {
  for (const Footprint& a : these) {
    for (const Footprint& b : those) {
      if ((a.is_written || b.is_written) && a.begin < b.end && b.begin < a.end) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::size_t> LaunchOrder::add(std::span<const Footprint> footprints) {
  const bool is_full = window_.size() == kWindow;
  Launch launch{{footprints.begin(), footprints.end()}};
  std::vector<std::size_t> awaited;
  for (std::size_t i = window_.size(); i-- > 0;) {
    if (launch.ancestors[i]) continue;
    if (is_full || (i == 0 && first_ > 0) || collide(footprints, window_[i].footprints)) {
      awaited.push_back(first_ + i);
      launch.ancestors |= window_[i].ancestors;
      launch.ancestors.set(i);
    }
  }
  if (is_full) {
    first_ += kWindow;
    window_.clear();
    launch.ancestors.reset();
  }
  window_.push_back(std::move(launch));
  return awaited;
}

}  // namespace nk::cuda
