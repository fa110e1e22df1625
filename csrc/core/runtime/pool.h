#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "core/device.h"
#include "core/memory_stats.h"
#include "core/runtime/cache_budget.h"
#include "core/support/fork.h"

namespace nk {

// A device's own memory, uncached.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // Null when the device is out of memory. `bytes` is a positive multiple of 64, and so is the
  // address. Throws UnsupportedError, naming the limit, for more than `largest_block`.
  virtual void* allocate(std::size_t bytes) = 0;
  // Queued work may still use the block.
  virtual void release(void* handle, std::size_t bytes) noexcept = 0;
  // The device's memory in all, or an estimate. The pool's cache is bounded by a share of it.
  virtual std::size_t capacity() const = 0;
  virtual std::size_t largest_block() const { return std::numeric_limits<std::size_t>::max(); }
};

// Keeps freed blocks by size class and hands them out again, so that a steady loop allocates
// nothing.
class Pool {
 public:
  Pool(Device device, Allocator& allocator);

  // The pointer is the block's handle, and the last owner returns the block to the pool, which must
  // outlive it. Throws MemoryError only after giving the cache back and trying again.
  std::shared_ptr<void> allocate(std::size_t bytes);

  MemoryStats stats() const;
  void empty_cache();
  // Caps the bytes in use and cached together. Blocks already in use stay.
  void set_limit(std::optional<std::size_t> bytes);

 private:
  struct Allocation {
    void* handle;
    std::size_t bytes;
    // When it entered the cache, counted in releases.
    std::uint64_t age;
  };

  void* take_cached(std::size_t size_class);
  void* take_from_system(std::size_t size_class, std::size_t bytes);
  void give_back(void* handle, std::size_t size_class, std::size_t bytes) noexcept;
  // Records that a block of `bytes`, already counted as in use, was handed out. Needs the lock.
  void note_use(std::size_t bytes);
  // Releases the oldest cached blocks until at most `bytes` are cached.
  void trim_cache(std::size_t bytes) noexcept;
  // How much may be cached now. Needs the lock.
  std::size_t cache_room() const;
  [[noreturn]] void fail_to_allocate(std::size_t bytes) const;

  Device device_;
  Allocator& allocator_;
  std::size_t cache_bound_;
  std::size_t largest_block_;
  int opened_at_depth_ = fork_depth();

  mutable ForkSafeMutex mutex_;
  // By size class, oldest first.
  std::vector<std::deque<Allocation>> cache_;
  CacheBudget budget_;
  MemoryStats stats_;
  std::optional<std::size_t> limit_;
  std::uint64_t releases_ = 0;
};

}  // namespace nk
