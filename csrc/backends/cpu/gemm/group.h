#pragma once

#include <cstdint>

// The innermost work of a product: a group of rows of the left operand times a block of the right
// one. T is the dtype of the sums: float, double, or an unsigned integer, so that it wraps.

namespace nk::cpu {

inline constexpr std::int64_t kTileRows = 6;
// The rows of an operand that are read side by side: about as many as a prefetcher follows.
inline constexpr std::int64_t kStreams = 8;

// A matrix whose rows are contiguous.
template <class T>
struct Rows {
  T* data = nullptr;
  std::int64_t step = 0;

  T* operator[](std::int64_t row) const { return data + row * step; }
  Rows from(std::int64_t row, std::int64_t column) const { return {(*this)[row] + column, step}; }
};

// A block of the right operand, cut into panels of equal width. Within a panel, the values at one
// depth are contiguous.
template <class T>
struct Panels {
  Rows<const T> first;
  std::int64_t panel_step = 0;
  // The narrower panel that takes the columns left over. Its rows are readable in whole vectors.
  Rows<const T> edge;
};

// sums = left @ right + addend
template <class T>
struct Group {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Rows<const T> left;
  Rows<const T> right;
  std::int64_t panel_step;
  // Null for none. It may be `sums`.
  Rows<T> addend;
  Rows<T> sums;
};

struct TileShape {
  std::int64_t itemsize;
  std::int64_t lanes;
  // A multiple of `lanes`.
  std::int64_t columns;
};

// All that the loops know of an instruction set.
template <class T>
struct Microkernels {
  TileShape tile;
  // The panels are tile.columns wide, and `columns` covers whole panels or whole vectors of one.
  void (*multiply_tiles)(const Group<T>&);
  // The panels are single columns. With a depth below tile.lanes there is no addend, and they may
  // have any stride; else they are contiguous.
  void (*multiply_dots)(const Group<T>&);
  // There is one panel, of any width up to tile.columns. Null for integers.
  void (*multiply_thin)(const Group<T>&);
};

}  // namespace nk::cpu
