#pragma once

#include "backends/cpu/indexing/positions.h"

namespace nk::cpu {

// Gathers the same columns from each of many adjacent rows that fit a small vector, as when an
// image's channels are reordered.
class RowShuffle {
 public:
  RowShuffle() = default;
  // From rows of `extent` elements to rows of `columns`.
  RowShuffle(std::int64_t extent, std::int64_t columns, std::int64_t item_bytes)
      : item_bytes_(item_bytes), from_bytes_(extent * item_bytes), to_bytes_(columns * item_bytes) {
    if (kernel_set().indexing->shuffle_bytes != nullptr)
      rows_per_step_ = kShuffleBytes / std::max(from_bytes_, to_bytes_);
  }

  bool is_usable() const { return rows_per_step_ > 0; }

  // Returns how many rows it did. It leaves those whose vector would pass the last row.
  std::int64_t run(std::byte* to, const std::byte* from, const Offsets& columns,
                   std::int64_t rows) const {
    const std::int64_t reach = ceil_div(kShuffleBytes, std::min(from_bytes_, to_bytes_));
    if (rows < 4 * kShuffleBytes) return 0;
    ByteShuffle shuffle{{}, rows_per_step_ * to_bytes_, rows_per_step_ * from_bytes_};
    std::uint8_t* next = shuffle.pattern.data();
    for (std::int64_t row = 0; row < rows_per_step_; ++row) {
      for (std::int64_t column = 0; column * item_bytes_ < to_bytes_; ++column) {
        const std::int64_t start = row * from_bytes_ + columns[column] * item_bytes_;
        for (std::int64_t byte = 0; byte < item_bytes_; ++byte)
          *next++ = static_cast<std::uint8_t>(start + byte);
      }
    }
    const std::int64_t steps = (rows - reach) / rows_per_step_ + 1;
    kernel_set().indexing->shuffle_bytes(to, from, steps, shuffle);
    return steps * rows_per_step_;
  }

 private:
  std::int64_t item_bytes_ = 0;
  std::int64_t from_bytes_ = 0;
  std::int64_t to_bytes_ = 0;
  std::int64_t rows_per_step_ = 0;
};

}  // namespace nk::cpu
