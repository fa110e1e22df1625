#include "graph/passes/workspace.h"

#include <algorithm>

namespace nk::graph {
namespace {

// On the CPU, slots up to this size share one block, since each visit to the pool would cost more
// than the kernel that fills the slot.
constexpr std::size_t kLargestSharedSlot = 1024;
// As the pool's blocks.
constexpr std::size_t kSlotAlignment = 64;
// A value leaves a slot to larger ones if it would waste all but this part of it, and so many
// bytes.
constexpr std::size_t kLeastFilledPart = 8;
constexpr std::size_t kLeastWastedBytes = 256 << 10;

}  // namespace

std::uint32_t SlotPlanner::take(std::size_t bytes) {
  // The smallest that fits, else the largest, which then grows least.
  const auto best =
      free_.empty() ? free_.end() : free_.lower_bound(std::min(bytes, free_.rbegin()->first));
  if (best == free_.end() || best->first > std::max(kLeastFilledPart * bytes, kLeastWastedBytes)) {
    bytes_.push_back(bytes);
    return static_cast<std::uint32_t>(bytes_.size() - 1);
  }
  const std::uint32_t slot = best->second;
  free_.erase(best);
  bytes_[slot] = std::max(bytes_[slot], bytes);
  return slot;
}

Workspace::Workspace(Context& context, const std::vector<std::size_t>& slot_bytes) {
  const auto shared_bytes = [&](std::size_t bytes) {
    const bool is_shared = context.device().is_cpu() && bytes <= kLargestSharedSlot;
    return is_shared ? round_up(bytes, kSlotAlignment) : 0;
  };
  const auto allocate = [&](std::size_t bytes) {
    return static_cast<std::byte*>(blocks_.emplace_back(context.pool().allocate(bytes)).get());
  };
  std::size_t total = 0;
  for (const std::size_t bytes : slot_bytes) total += shared_bytes(bytes);
  std::byte* next = total > 0 ? allocate(total) : nullptr;
  for (const std::size_t bytes : slot_bytes) {
    const std::size_t share = shared_bytes(bytes);
    slots_.push_back({share > 0 ? std::exchange(next, next + share) : allocate(bytes)});
  }
}

}  // namespace nk::graph
