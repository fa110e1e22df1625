#include "core/runtime/pool.h"

#include <algorithm>
#include <bit>
#include <new>

#include "core/runtime/allocation_failures.h"
#include "core/support/error.h"

// Its macros do nothing in a build without AddressSanitizer.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace nk {
namespace {

constexpr std::size_t kGranule = 64;
// Eight classes to each doubling waste at most an eighth of a block.
constexpr std::size_t kClassesPerDoubling = 8;
constexpr std::size_t kLargestRequest = std::size_t{1} << 56;
constexpr std::size_t kCacheShareOfCapacity = 4;

struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};

SizeClass size_class_of(std::size_t bytes) {
  const std::size_t last_granule = (std::max<std::size_t>(bytes, 1) - 1) / kGranule;
  const std::size_t shift = std::bit_width(last_granule / (2 * kClassesPerDoubling));
  const std::size_t step = last_granule >> shift;
  return {shift * kClassesPerDoubling + step, ((step + 1) << shift) * kGranule};
}

// Tells AddressSanitizer that only the start of a block may be touched.
void expose(Device device, [[maybe_unused]] void* block, [[maybe_unused]] std::size_t block_bytes,
            [[maybe_unused]] std::size_t exposed_bytes) {
  if (!device.is_cpu()) return;
#ifdef ASAN_POISON_MEMORY_REGION
  ASAN_POISON_MEMORY_REGION(block, block_bytes);
  ASAN_UNPOISON_MEMORY_REGION(block, exposed_bytes);
#endif
}

bool is_chosen_to_fail() {
  if (allocations_before_failure.load(std::memory_order_relaxed) < 0) return false;
  return allocations_before_failure.fetch_sub(1) == 0;
}

}  // namespace

std::atomic<std::int64_t> allocations_before_failure{-1};

Pool::Pool(Device device, Allocator& allocator)
    : device_(device),
      allocator_(allocator),
      cache_bound_(allocator.capacity() / kCacheShareOfCapacity),
      largest_block_(allocator.largest_block() / kGranule * kGranule),
      cache_(size_class_of(kLargestRequest).index + 1),
      budget_(cache_.size()) {}

std::shared_ptr<void> Pool::allocate(std::size_t bytes) {
  if (bytes > kLargestRequest || is_chosen_to_fail()) fail_to_allocate(bytes);
  SizeClass size = size_class_of(bytes);
  // Rounding up must not push a request that fits over the device's largest block.
  const bool fits = bytes <= largest_block_;
  if (fits) size.bytes = std::min(size.bytes, largest_block_);

  void* handle = fits ? take_cached(size.index) : nullptr;
  if (handle == nullptr) handle = take_from_system(size.index, size.bytes);
  expose(device_, handle, size.bytes, bytes);
  return {handle, [this, size](void* block) { give_back(block, size.index, size.bytes); }};
}

MemoryStats Pool::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

void Pool::empty_cache() {
  trim_cache(0);
  const std::scoped_lock lock(mutex_);
  budget_.reset(stats_.in_use);
}

void Pool::set_limit(std::optional<std::size_t> bytes) {
  std::unique_lock lock(mutex_);
  limit_ = bytes;
  const std::size_t room = cache_room();
  lock.unlock();
  trim_cache(room);
}

void* Pool::take_cached(std::size_t size_class) {
  const std::scoped_lock lock(mutex_);
  std::deque<Allocation>& blocks = cache_[size_class];
  if (blocks.empty()) return nullptr;
  const Allocation block = blocks.back();
  blocks.pop_back();
  stats_.cached -= block.bytes;
  stats_.in_use += block.bytes;
  note_use(block.bytes);
  return block.handle;
}

void* Pool::take_from_system(std::size_t size_class, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (limit_ && stats_.in_use + bytes > *limit_) {
    lock.unlock();
    fail_to_allocate(bytes);
  }
  // Counted before it exists, so that two threads cannot pass the limit together.
  stats_.in_use += bytes;
  const std::size_t room = cache_room();
  lock.unlock();
  trim_cache(room);

  const auto uncount = [&] {
    const std::scoped_lock relock(mutex_);
    stats_.in_use -= bytes;
  };
  void* handle = nullptr;
  try {
    handle = allocator_.allocate(bytes);
    if (handle == nullptr) {
      trim_cache(0);
      handle = allocator_.allocate(bytes);
    }
  } catch (...) {
    uncount();
    throw;
  }
  if (handle == nullptr) {
    uncount();
    fail_to_allocate(bytes);
  }
  lock.lock();
  ++stats_.system_allocations;
  budget_.note_miss(size_class, bytes);
  note_use(bytes);
  return handle;
}

void Pool::give_back(void* handle, std::size_t size_class, std::size_t bytes) noexcept {
  expose(device_, handle, bytes, 0);
  std::unique_lock lock(mutex_);
  stats_.in_use -= bytes;
  try {
    cache_[size_class].push_back({handle, bytes, releases_++});
  } catch (const std::bad_alloc&) {
    lock.unlock();
    expose(device_, handle, bytes, bytes);
    return allocator_.release(handle, bytes);
  }
  stats_.cached += bytes;
  const std::size_t room = cache_room();
  if (stats_.cached <= room) return;
  lock.unlock();
  trim_cache(room);
}

void Pool::note_use(std::size_t bytes) {
  stats_.peak = std::max(stats_.peak, stats_.in_use);
  budget_.note_use(bytes, stats_.in_use);
}

void Pool::trim_cache(std::size_t bytes) noexcept {
  // A forked child must not call the GPU driver that its parent opened.
  if (!device_.is_cpu() && fork_depth() != opened_at_depth_) return;
  while (true) {
    std::unique_lock lock(mutex_);
    if (stats_.cached <= bytes) return;
    const auto oldest =
        std::ranges::min_element(cache_, {}, [](const std::deque<Allocation>& blocks) {
          return blocks.empty() ? std::numeric_limits<std::uint64_t>::max() : blocks.front().age;
        });
    const Allocation block = oldest->front();
    oldest->pop_front();
    budget_.note_eviction(oldest - cache_.begin());
    stats_.cached -= block.bytes;
    lock.unlock();
    expose(device_, block.handle, block.bytes, block.bytes);
    allocator_.release(block.handle, block.bytes);
  }
}

std::size_t Pool::cache_room() const {
  // A GPU takes far longer to allocate a block than to fill it, so a loop must keep all of its own.
  const std::size_t bound = device_.is_cpu() ? cache_bound_ : budget_.stretch(cache_bound_);
  const std::size_t room = std::min(bound, budget_.bytes());
  if (!limit_) return room;
  return std::min(room, *limit_ - std::min(*limit_, stats_.in_use));
}

void Pool::fail_to_allocate(std::size_t bytes) const {
  const std::scoped_lock lock(mutex_);
  fail<MemoryError>("cannot allocate ", byte_count_text(bytes), " on ", device_, ": ",
                    byte_count_text(stats_.in_use), " in use, ", byte_count_text(stats_.cached),
                    " cached, ", limit_ ? "limit " + byte_count_text(*limit_) : "no limit set");
}

}  // namespace nk
