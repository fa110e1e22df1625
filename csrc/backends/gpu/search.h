#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace nk::gpu {

// A block or workgroup keeps the entries of so many first steps in shared memory, as a binary tree.
inline constexpr std::int64_t kSearchTreeLevels = 9;

// A short table has fewer steps than that.
inline std::int64_t search_tree_levels(std::int64_t table_length) {
  return std::min<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(table_length)),
                                kSearchTreeLevels);
}

}  // namespace nk::gpu
