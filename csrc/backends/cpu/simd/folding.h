#pragma once

#include <algorithm>

#include "backends/cpu/reducer.h"
#include "backends/cpu/simd/native.h"

// What the reductions' loops share. Memory delivers half as much again when it is read at several
// places at once, so they all read a few long streams side by side.
namespace nk::cpu::NK_ISA {

template <class T>
inline constexpr std::int64_t kNativeLanes = kNativeBytes / sizeof(T);

// Runs of values are folded in registers, a few to each lane, and only then into a partial.
template <class T>
inline constexpr std::int64_t kRunOfColumns = 128 * kNativeLanes<T>;
inline constexpr std::int64_t kRunOfRows = 8;

template <class T, int kBytes = kNativeBytes>
T fold_lanes(Native<T, kBytes> vector, auto combine) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    return static_cast<T>(combine(T{vector[0]}, T{vector[1]}));
  } else {
    constexpr std::size_t kHalf = kBytes / 2 / sizeof(T);
    constexpr auto kEachLane = std::make_index_sequence<kHalf>();
    return fold_lanes<T, kBytes / 2>(
        combine(some_lanes<0>(vector, kEachLane), some_lanes<kHalf>(vector, kEachLane)), combine);
  }
}

// Calls body(X{}, i), where X is a vector of the T from i on, or for the last few is T.
template <class T>
[[gnu::always_inline]] inline void each_column(std::int64_t columns, auto body) {
  std::int64_t i = 0;
  for (; i + kNativeLanes<T> <= columns; i += kNativeLanes<T>) body(Native<T>{}, i);
  for (; i < columns; ++i) body(T{}, i);
}

// Rows of a tile that are folded together: one from each of kRunOfRows streams, or those left over.
struct RunOfRows {
  std::int64_t first;
  std::int64_t gap;
  std::int64_t count;

  RunOfRows(std::int64_t index, std::int64_t rows)
      : first(index), gap(rows / kRunOfRows), count(kRunOfRows) {
    if (index < gap) return;
    first = index * kRunOfRows;
    gap = 1;
    count = rows - first;
  }
};

// Stretches of a tile's rows that are read side by side, each `row_gap` rows and `column_gap`
// columns after the one before.
struct Streams {
  std::int64_t row;
  std::int64_t column;
  std::int64_t length;
  std::int64_t row_gap = 0;
  std::int64_t column_gap = 0;
};

// Covers a tile with calls of many(streams), for kStreams of them, and one(streams). Each row is
// covered from left to right.
template <class T, int kStreams>
void each_stream(std::int64_t rows, std::int64_t columns, auto many, auto one) {
  constexpr std::int64_t kLongRow = 1 << 13;
  std::int64_t row = 0;
  std::int64_t column = 0;
  if constexpr (kStreams > 1) {
    const bool is_long = columns > kLongRow;
    const std::int64_t gap = rows / kStreams;
    const std::int64_t part = columns / (kStreams * kRunOfColumns<T>)*kRunOfColumns<T>;
    for (std::int64_t i = 0; i < (is_long ? rows : gap); ++i) {
      many(is_long ? Streams{i, 0, part, 0, part} : Streams{i, 0, columns, gap});
    }
    (is_long ? column : row) = kStreams * (is_long ? part : gap);
  }
  for (; row < rows && column < columns; ++row) one(Streams{row, column, columns - column});
}

}  // namespace nk::cpu::NK_ISA
