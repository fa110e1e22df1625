#pragma once

#include <cstddef>

namespace nk {

// Of one device's pool: three sizes in bytes, and a count.
struct MemoryStats {
  std::size_t in_use = 0;
  std::size_t cached = 0;
  // The most that was ever in use.
  std::size_t peak = 0;
  std::size_t system_allocations = 0;
};

}  // namespace nk
