#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/runtime/thread_pool.h"
#include "core/dims.h"

namespace nk::cpu {

// How many words are worked on at a time, in the first-level cache.
inline constexpr std::int64_t kTileWords = 1024;
// The fewest elements of a row that are worth a thread.
inline constexpr std::int64_t kLeastShare = 1 << 14;

// Calls body(start, count) for each tile of [begin, end).
template <class Body>
void for_each_tile(std::int64_t begin, std::int64_t end, const Body& body) {
  for (; begin < end; begin += kTileWords) body(begin, std::min(kTileWords, end - begin));
}

// Cuts [begin, end) into a few chunks for each thread, so that a late one holds up nobody.
class Chunks {
 public:
  Chunks(std::int64_t begin, std::int64_t end, int threads, std::int64_t least = kLeastShare)
      : begin_(begin), end_(end), length_(end - begin), threads_(threads) {
    if (threads == 1 || length_ < 2 * least) return;
    const std::int64_t most = std::min(length_ / least, std::int64_t{4} * threads);
    length_ = round_up(ceil_div(length_, most), kTileWords);
    count_ = ceil_div(end - begin, length_);
  }

  std::int64_t count() const { return count_; }

  // Calls body(chunk, begin, end), in parallel.
  template <class Body>
  void for_each(const Body& body) const {
    parallel_for(count_, threads_, [&](std::int64_t chunk, int) {
      const std::int64_t start = begin_ + chunk * length_;
      body(chunk, start, std::min(start + length_, end_));
    });
  }

 private:
  std::int64_t begin_;
  std::int64_t end_;
  std::int64_t length_;
  std::int64_t count_ = 1;
  int threads_;
};

}  // namespace nk::cpu
