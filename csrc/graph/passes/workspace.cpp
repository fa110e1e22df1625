#include "graph/passes/workspace.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace nk::graph {
namespace {

// On the CPU, slots up to this size share one block, since each visit to the pool would cost more
// than the kernel that fills the slot.
constexpr std::size_t kLargestSharedSlot = 1024;
// As the pool's blocks.
constexpr std::size_t kSlotAlignment = 64;
// A value takes a larger slot in any case if that wastes less than this.
constexpr std::size_t kLeastWastedBytes = 256 << 10;
// Smaller slots are not worth moving, and would all start in the same sets of the cache.
constexpr std::size_t kLeastMovedBytes = 16 << 10;

// With the times, counted in events, of its first and last use.
struct BusySlot {
  std::size_t bytes;
  std::size_t first;
  std::size_t last = 0;
};

// Moves slots into larger ones that have had their last use. `places` follow them.
SlotPlanner::Slots merge_slots(const std::vector<BusySlot>& slots,
                               std::vector<std::uint32_t> places) {
  std::vector<std::uint32_t> order(slots.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::uint32_t i, std::uint32_t j) {
    return slots[i].bytes != slots[j].bytes ? slots[i].bytes > slots[j].bytes : i < j;
  });
  std::vector<std::size_t> bytes;
  std::vector<std::uint32_t> homes(slots.size());
  // By the time from which they are idle.
  std::map<std::size_t, std::uint32_t> hosts;
  for (const std::uint32_t number : order) {
    const BusySlot& slot = slots[number];
    auto host = hosts.lower_bound(slot.first);
    if (host == hosts.begin() || slot.bytes < kLeastMovedBytes) {
      homes[number] = static_cast<std::uint32_t>(bytes.size());
      bytes.push_back(slot.bytes);
    } else {
      homes[number] = (--host)->second;
      hosts.erase(host);
    }
    hosts.emplace(slot.last, homes[number]);
  }
  for (std::uint32_t& place : places) place = homes[place];
  return {std::move(bytes), std::move(places)};
}

}  // namespace

std::uint32_t SlotPlanner::take(std::size_t bytes) {
  value_bytes_.push_back(bytes);
  return events_.emplace_back(static_cast<std::uint32_t>(value_bytes_.size() - 1));
}

// A value leaves a slot to larger ones if it would fill less than the given part of it.
SlotPlanner::Slots SlotPlanner::share_out(std::size_t least_filled_part) const {
  std::vector<BusySlot> slots;
  std::vector<std::uint32_t> places;
  // By size.
  std::multimap<std::size_t, std::uint32_t> free;
  for (std::size_t time = 0; time < events_.size(); ++time) {
    const std::uint32_t value = events_[time];
    if (value < places.size()) {
      slots[places[value]].last = time;
      free.emplace(slots[places[value]].bytes, places[value]);
      continue;
    }
    const std::size_t bytes = value_bytes_[value];
    // The smallest that fits, else the largest, which then grows least.
    const auto best =
        free.empty() ? free.end() : free.lower_bound(std::min(bytes, free.rbegin()->first));
    if (best == free.end() ||
        best->first > std::max(least_filled_part * bytes, kLeastWastedBytes)) {
      places.push_back(static_cast<std::uint32_t>(slots.size()));
      slots.push_back({bytes, time});
      continue;
    }
    BusySlot& slot = slots[places.emplace_back(best->second)];
    slot.bytes = std::max(slot.bytes, bytes);
    free.erase(best);
  }
  return merge_slots(slots, std::move(places));
}

// A loose fit suits values that die soon. One that lives long would hold the waste, too.
SlotPlanner::Slots SlotPlanner::finish() const {
  const auto total = [](const Slots& slots) {
    return std::reduce(slots.bytes.begin(), slots.bytes.end());
  };
  Slots loose = share_out(8);
  if (total(loose) <= kLeastWastedBytes) return loose;
  Slots tight = share_out(2);
  return total(tight) < total(loose) ? std::move(tight) : std::move(loose);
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
  // The pool hands out the block that it got last, so the next run gets the same ones in this
  // order.
  std::ranges::reverse(blocks_);
}

}  // namespace nk::graph
