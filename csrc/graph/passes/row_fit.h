#pragma once

#include <cstdint>

#include "graph/graph.h"

// Which rows a device can hold with a gain, and what becomes of longer ones. It all follows from
// the layout, so that the order of the additions never depends on the number of threads.

namespace nk::graph {

// No device holds a longer row.
inline constexpr std::int64_t kLongestHeldRow = 1 << 16;
// With fewer elements in all, a pass over memory costs less than a second launch.
std::int64_t least_split_size(DeviceKind device);

enum class RowFit : std::uint8_t {
  none,
  // One kernel holds each row.
  held,
  // No element needs a total. So one kernel can take the rows piece by piece, and another fold the
  // pieces' totals and do what follows. See `split_long_rows`.
  split,
};

// Takes a Rows that has `kept` axes and then the reduced ones, merged.
RowFit fit_of(const Node& rows, std::size_t kept, DeviceKind device, std::size_t most_operands);

}  // namespace nk::graph
