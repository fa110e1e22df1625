#pragma once

#include <cstdint>

// How a GPU holds the rows of a Rows. The optimiser fuses only what fits within these, and the back
// ends plan by them.

namespace nk {

// The threads that every GPU can give to one row, or share among interleaved rows.
inline constexpr std::int64_t kRowThreads = 256;
// Interleaved rows are held side by side, at least this many, so that whole cache lines are read.
inline constexpr std::int64_t kFewestInterleavedRows = 32;
// The elements that a thread holds, however long the program: it has a copy of that for each.
inline constexpr std::int64_t kLeastRowShare = 8;
// With more of its row in registers, too few threads would fit a processor to keep memory busy.
inline constexpr std::int64_t kRowRegisters = 32;

}  // namespace nk
