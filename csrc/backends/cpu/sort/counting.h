#pragma once

#include <cstdint>

#include "backends/cpu/sort/row_words.h"

namespace nk::cpu {

// With fewer, going through the bins costs more than counting saves.
inline constexpr std::int64_t kElementsPerBin = 8;

// Sorts a long row of 8 or 16-bit elements, with a bin for each key.
void sort_by_counting(RowWords<std::uint32_t>& row, int threads);

}  // namespace nk::cpu
