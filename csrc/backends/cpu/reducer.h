#pragma once

#include <array>

#include "backends/cpu/kernel_set.h"

namespace nk::cpu {

// Reductions in progress, as several arrays: a value, and such things as its rounding error.
struct Partials {
  std::byte* data;
  std::int64_t field_bytes;

  template <class T = std::byte>
  T* field(int index) const {
    return reinterpret_cast<T*>(data + index * field_bytes);
  }
};

// What a float sum adds up, given a and b from its one or two tiles.
enum class Summand : std::uint8_t {
  // a
  value,
  // |a|
  magnitude,
  // a, and apart from it b
  pair,
  // The real part of a complex a, and apart from it the imaginary part.
  parts,
  // a, and apart from it a * (b - centre) * scale. The caller of `start` then puts each partial's
  // centre and scale in the last two fields.
  weighted_deviation,
  // Gives the mean of a, and the sum of its squared deviations from that.
  moments,
  // a * b, for real numbers and for complex ones, and conj(a) * b. These fold only rows, and their
  // tiles may have any column stride.
  product,
  complex_product,
  conjugate_product,
};

// They have adjacent columns. Most reducers read only the first.
using ReducedTiles = std::array<Tile, 2>;

// A sum of this many rows needs no compensation.
inline constexpr std::int64_t kShortColumn = 128;

struct Reducer {
  int fields;
  void (*start)(Partials partials, std::int64_t count);
  // Folds row i into partial i. Column j has position `first + j`.
  void (*fold_rows)(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                    std::int64_t columns, std::int64_t first);
  // Folds column j into partial j. Row i has position `first + i * step`.
  void (*fold_columns)(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                       std::int64_t columns, std::int64_t first, std::int64_t step);
  // Folds in the other partials from `first` on, whose positions count from `shift`.
  void (*merge)(Partials partials, Partials others, std::int64_t first, std::int64_t count,
                std::int64_t shift);
  // Leaves result i in field i. Null if it is there already.
  void (*finish)(Partials partials, std::int64_t count) = nullptr;
  // Folds all the rows into one partial. Null if they must first be packed into one row.
  void (*fold_whole)(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                     std::int64_t columns) = nullptr;
  // Gives the results of whole columns of at most kShortColumn rows, with no need to start or
  // finish.
  void (*reduce_short_columns)(std::byte* results, const ReducedTiles& tiles, std::int64_t rows,
                               std::int64_t columns) = nullptr;
  // Whether no later position can change partial i.
  bool (*is_settled)(Partials partials, std::int64_t i) = nullptr;
};

}  // namespace nk::cpu
