#pragma once

#include <tuple>
#include <unordered_map>

#include "backends/wgpu/runtime/context.h"
#include "core/support/hash.h"
#include "core/support/small_vector.h"

namespace nk::wgpu {

// What a Buffer's handle points to. Each block is a whole wgpu buffer, since one dispatch cannot
// bind parts of a buffer as both read-only and writable.
struct TrackedBuffer {
  Owned<WGPUBuffer> buffer;
  std::size_t bytes = 0;
  // The last batch of commands that names it.
  std::uint64_t last_batch = 0;
  // How often the cached bind groups name it.
  std::size_t cached_uses = 0;
};

inline const WGPUBufferUsage kBlockUsage =
    WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

using TrackedBuffers = SmallVector<TrackedBuffer*, 8>;

// A bounded cache of bind groups. The owner does the locking.
class BindGroups {
 public:
  explicit BindGroups(Context& context) : context_(context) {}

  // The result holds until the next call.
  WGPUBindGroup get(WGPUBindGroupLayout layout, const TrackedBuffers& blocks);
  // Whether the next `get` may drop them all.
  bool is_full() const;
  // Drops the groups that would keep the block's memory alive.
  void forget(const TrackedBuffer& block);

 private:
  struct Key {
    WGPUBindGroupLayout layout;
    TrackedBuffers blocks;

    auto fields() const { return std::tie(layout, blocks); }
    bool operator==(const Key&) const = default;
  };
  using Groups = std::unordered_map<Key, Owned<WGPUBindGroup>, Hash>;

  Owned<WGPUBindGroup> create(const Key& key);
  Groups::iterator erase(Groups::iterator group);

  Context& context_;
  Groups groups_;
};

}  // namespace nk::wgpu
