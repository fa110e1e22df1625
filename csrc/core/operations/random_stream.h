#pragma once

#include <atomic>
#include <cstdint>

namespace nk {

// A Philox seed, and how much of its stream has been handed out.
struct RandomStream {
  std::uint64_t seed_low = 0;
  std::uint64_t seed_high = 0;
  // The trace during which it was made, if any. Each call of that function would start it afresh.
  std::uint64_t made_in_trace = 0;
  std::atomic<std::uint64_t> blocks_used = 0;
};

}  // namespace nk
