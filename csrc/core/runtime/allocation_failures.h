#pragma once

#include <atomic>
#include <cstdint>

namespace nk {

// For tests: how many requests the pools still serve before one fails. Negative when none is to.
extern std::atomic<std::int64_t> allocations_before_failure;

}  // namespace nk
