#pragma once

#include <cstddef>
#include <vector>

namespace nk {

// How many bytes a pool may cache: a few times the recent peak in use. Not thread-safe.
class CacheBudget {
 public:
  explicit CacheBudget(std::size_t size_classes) : evictions_(size_classes) {}

  std::size_t bytes() const;
  // A fixed bound, raised by what was evicted and then wanted again, but not past the recent peak.
  std::size_t stretch(std::size_t bound) const;

  // A block was handed out, and `in_use` counts it.
  void note_use(std::size_t block_bytes, std::size_t in_use);
  // A block left the cache for the system.
  void note_eviction(std::size_t size_class) { ++evictions_[size_class]; }
  // A block came from the system. If it replaces an evicted one, the budget grows to hold it.
  void note_miss(std::size_t size_class, std::size_t block_bytes);
  // Forgets the program's history.
  void reset(std::size_t in_use);

 private:
  std::size_t recent_peak() const;

  // "Recent" is the present period and the one before. Periods are measured in bytes handed out.
  std::size_t peak_ = 0;
  std::size_t previous_peak_ = 0;
  std::size_t period_bytes_ = 0;
  // The bytes that were evicted and then wanted again.
  std::size_t regretted_ = 0;
  // By size class, the evicted blocks that have not been replaced.
  std::vector<std::size_t> evictions_;
};

}  // namespace nk
