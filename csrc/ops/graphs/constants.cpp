#include "ops/graphs/constants.h"

#include <algorithm>
#include <cstring>

#include "ops/arrays/copies.h"
#include "ops/graphs/block_copies.h"

namespace nk {
namespace {

using graph::Packing;
using graph::View;

// In bytes, from one region's start to another's.
std::int64_t distance(const Array& from, const Array& to) {
  return range_of(to).start.position - range_of(from).start.position;
}

Array part_of(const Array& block, std::int64_t begin, std::int64_t end) {
  return block.view({end - begin}, {1}, begin);
}

// Values that were frozen from another region, `shift` bytes on from this one, if they hold all of
// the views.
std::optional<Constants::Frozen> reuse(const Constants::Frozen& frozen, std::int64_t shift,
                                       const Array& region, const std::vector<View>& views) {
  if (!frozen.packing) {
    const auto stays_aligned = [&](const View& v) { return shift % itemsize(v.dtype) == 0; };
    if (shift > 0 || shift + frozen.values.size() < region.size() ||
        !std::ranges::all_of(views, stays_aligned)) {
      return std::nullopt;
    }
    return {{part_of(frozen.values, -shift, region.size() - shift)}};
  }
  std::vector<View> pieces = frozen.packing->pieces();
  for (View& piece : pieces) piece.offset += shift;
  Packing packing(std::move(pieces));
  if (!std::ranges::all_of(views, [&](const View& v) { return packing.find(v).has_value(); }))
    return std::nullopt;
  return {{frozen.values, std::move(packing)}};
}

// Copies packed values to where they were taken from, in a block that starts as their region does.
void unpack(const Array& block, const Array& values, const std::optional<Packing>& packing) {
  if (!packing) return assign(part_of(block, 0, values.size()), values);
  for (std::size_t i = 0; i < packing->pieces().size(); ++i)
    copy_view(block, packing->pieces()[i], values, packing->places()[i]);
}

}  // namespace

Constants::Frozen Constants::freeze(const Array& region, const std::vector<View>& views,
                                    Device device) {
  if (views.empty()) return {new_block(0, device), Packing({})};
  const AddressRange range = range_of(region);
  // Copying takes other locks, so it is done without this one, and again if a thread came between.
  while (true) {
    std::unique_lock lock(mutex_);
    const Snapshots earlier = snapshots_meeting(range);
    lock.unlock();
    for (const Snapshot* snapshot : earlier) {
      if (snapshot->frozen.values.device() != device) continue;
      if (auto found = reuse(snapshot->frozen, distance(region, snapshot->region), region, views))
        return *std::move(found);
    }
    Frozen frozen = take_snapshot(region, views, earlier, device);
    const std::scoped_lock relock(mutex_);
    if (snapshots_meeting(range) != earlier) continue;
    snapshots_.emplace(range.start, Snapshot{region, frozen});
    longest_region_ = std::max(longest_region_, range.bytes);
    return frozen;
  }
}

Constants::Snapshots Constants::snapshots_meeting(const AddressRange& range) const {
  Address lowest = range.start;
  lowest.position -= longest_region_;
  Address end = range.start;
  end.position += range.bytes;
  Snapshots found;
  for (auto it = snapshots_.lower_bound(lowest); it != snapshots_.end() && it->first < end; ++it) {
    if (range.meets({it->first, it->second.region.size()})) found.push_back(&it->second);
  }
  return found;
}

Constants::Frozen Constants::take_snapshot(const Array& region, const std::vector<View>& views,
                                           const Snapshots& earlier, Device device) {
  std::optional<Packing> packing = Packing::of(views, region.size());
  std::int64_t kept = packing ? packing->bytes() : 0;
  graph::Span all{0, region.size()};
  for (const Snapshot* snapshot : earlier) {
    if (snapshot->frozen.values.device() == device) kept += snapshot->frozen.values.size();
    const std::int64_t begin = distance(region, snapshot->region);
    all = {std::min(all.begin, begin), std::max(all.end, begin + snapshot->region.size())};
  }
  // Signatures that each use another part would otherwise keep more than the whole.
  if (kept > region.size() / 2) packing.reset();

  const auto values_in = [&](const Array& block) {
    if (packing) return to_device(pack(block, *packing), device);
    return block.device() == device ? copy(block) : to_device(block, device);
  };
  if (earlier.empty()) return {values_in(region), packing};

  // What is frozen already takes the place of what the memory holds now. Each region keeps its
  // alignment.
  const std::int64_t origin =
      round_up(-all.begin, kVectorBytes) + range_of(region).start.position % kVectorBytes;
  const Array merged = new_block(origin + all.end, region.device());
  const Array ours = part_of(merged, origin, origin + region.size());
  unpack(ours, packing ? pack(region, *packing) : region, packing);
  for (const Snapshot* snapshot : earlier) {
    unpack(part_of(merged, origin + distance(region, snapshot->region), merged.size()),
           to_device(snapshot->frozen.values, region.device()), snapshot->frozen.packing);
  }
  return {values_in(ours), packing};
}

std::shared_ptr<Constants::Value> Constants::value_of(const Array& contents, Device device) {
  const auto [handle, offset] = contents.buffer();
  return value_of({{},
                   {reinterpret_cast<std::uintptr_t>(handle), static_cast<std::uint64_t>(offset),
                    static_cast<std::uint64_t>(contents.size())}},
                  device);
}

std::shared_ptr<Constants::Value> Constants::value_of(graph::Node node,
                                                      std::vector<std::uint64_t> inputs,
                                                      std::int64_t bytes, Device device) {
  for_each_operand(node, [](View& view) { view.block = 0; });
  inputs.push_back(bytes);
  return value_of({std::move(node), std::move(inputs)}, device);
}

std::shared_ptr<Constants::Value> Constants::value_of(Recipe recipe, Device device) {
  recipe.numbers.push_back(static_cast<std::uint64_t>(device.kind));
  recipe.numbers.push_back(device.index);
  const std::scoped_lock lock(mutex_);
  if (values_.size() > 2 * values_after_sweep_) {
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(prepacked_, [](const auto& entry) { return entry.second.expired(); });
    values_after_sweep_ = values_.size();
  }
  std::weak_ptr<Value>& known = values_[std::move(recipe)];
  std::shared_ptr<Value> value = known.lock();
  if (value == nullptr) known = value = std::make_shared<Value>(Value{++values_made_});
  return value;
}

std::shared_ptr<void> Constants::memory_of(Value& value, std::shared_ptr<void> offered) {
  const std::scoped_lock lock(mutex_);
  if (std::shared_ptr<void> known = value.memory.lock()) return known;
  value.memory = offered;
  return offered;
}

std::shared_ptr<void> Constants::share_prepacked(Buffer input, std::shared_ptr<void> prepacked,
                                                 std::size_t bytes) {
  // A kernel does not say what its prepacking depends on, so the bytes are compared.
  const std::pair<const void*, std::size_t> key{input.address(), bytes};
  std::vector<std::weak_ptr<void>> candidates;
  std::unique_lock lock(mutex_);
  for (auto [it, end] = prepacked_.equal_range(key); it != end;) {
    candidates.push_back(it->second);
    it = it->second.expired() ? prepacked_.erase(it) : std::next(it);
  }
  lock.unlock();
  for (const std::weak_ptr<void>& candidate : candidates) {
    std::shared_ptr<void> known = candidate.lock();
    if (known != nullptr && std::memcmp(known.get(), prepacked.get(), bytes) == 0) return known;
  }
  const std::scoped_lock relock(mutex_);
  prepacked_.emplace(key, prepacked);
  return prepacked;
}

}  // namespace nk
