#include "backends/wgpu/runtime/bind_groups.h"

#include <algorithm>

namespace nk::wgpu {
namespace {

// A full cache starts afresh: a group is cheap to make again, and a hit then needs no upkeep.
constexpr std::size_t kCachedGroups = 4096;

}  // namespace

WGPUBindGroup BindGroups::get(WGPUBindGroupLayout layout, const TrackedBuffers& blocks) {
  Key key{layout, blocks};
  if (const auto found = groups_.find(key); found != groups_.end()) return found->second.get();

  if (is_full()) {
    while (!groups_.empty()) erase(groups_.begin());
  }
  Owned<WGPUBindGroup> group = create(key);
  for (TrackedBuffer* block : blocks) ++block->cached_uses;
  return groups_.emplace(std::move(key), std::move(group)).first->second.get();
}

bool BindGroups::is_full() const { return groups_.size() == kCachedGroups; }

void BindGroups::forget(const TrackedBuffer& block) {
  for (auto group = groups_.begin(); block.cached_uses > 0;) {
    const bool names_block = std::ranges::count(group->first.blocks, &block) > 0;
    group = names_block ? erase(group) : std::next(group);
  }
}

Owned<WGPUBindGroup> BindGroups::create(const Key& key) {
  SmallVector<WGPUBindGroupEntry, 8> entries;
  for (const TrackedBuffer* block : key.blocks) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .buffer = block->buffer.get(),
                       .size = block->bytes});
  }
  const WGPUBindGroupDescriptor descriptor{
      .layout = key.layout, .entryCount = entries.size(), .entries = entries.data()};
  Owned<WGPUBindGroup> group(api().DeviceCreateBindGroup(context_.device(), &descriptor));
  context_.check("bind a kernel's buffers");
  return group;
}

BindGroups::Groups::iterator BindGroups::erase(Groups::iterator group) {
  for (TrackedBuffer* block : group->first.blocks) --block->cached_uses;
  return groups_.erase(group);
}

}  // namespace nk::wgpu
