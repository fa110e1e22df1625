#pragma once

#include <optional>

#include "backends/gpu/plan.h"

// Elements move as bits, and are compared by keys: unsigned numbers in the order of the sort.
//
// - Rows that fit in shared memory are sorted there, by a bitonic network. It compares entries, a
//   key and then a position, so that no two tie and the sort is stable. For values alone a key is
//   enough: only zeros and NaNs tie with other bits, and their keys have room for a position.
// - Longer rows take a radix sort, from the lowest byte of the key up. Each pass counts the digits
//   of each part of a row, scans the counts, and moves the elements. No block waits for another.
// - A few ranks of long rows are selected. Each step counts one more byte of the entries, from the
//   highest down, until those from the first rank to the last are among few enough candidates for
//   the network.

namespace nk::gpu {

// Of each block or workgroup: one for each value of a digit.
inline constexpr std::int64_t kSortThreads = 256;

struct SortTuning {
  // What a block may use.
  std::int64_t shared_bytes;
  // Enough to keep the device evenly busy. Larger work gives each block more to do.
  std::int64_t blocks;
  // The most elements that a thread of a move holds, without indices and with them.
  std::int64_t move_held;
  std::int64_t indexed_move_held;
  // The most tiles that a block moves, one after another.
  std::int64_t move_tiles;
};

// The views of elements below have the unsigned dtype of the same size.
struct SortOrder {
  DType dtype;
  bool descending;
};

// What a selection leaves, and works in.
struct Candidates {
  // uint32 (rows, capacity), in no order.
  View positions;
  // uint32 (rows, words), laid out as the kernels' record.cuh and record.wgsl say.
  View records;
};

// Sorts each row of `input`, or its candidates, and writes the ranks from `first` on.
struct NetworkSort {
  SortOrder order;
  std::optional<View> values;
  std::optional<View> indices;
  View input;
  std::int64_t first;
  std::optional<Candidates> candidates;
  // 1 if a key and a position share a word. Or else one more than the key has, unless `keys_only`.
  std::int64_t entry_words;
  // Exponents of two: the entries that a thread holds, and those of a padded row.
  int held_bits;
  int row_bits;
  // Whether neighbouring threads take neighbouring rows, which suits columns.
  bool side_by_side;

  const View& output() const { return values ? *values : *indices; }
  bool keys_only() const { return 4 * entry_words == itemsize(input.dtype); }
  std::int64_t row_count() const { return input.size() / input.shape.back(); }
  std::int64_t blocks() const {
    return ceil_div(row_count(), (kSortThreads << held_bits) >> row_bits);
  }
};

// Rows, as (rows, length) with a stride of 1, cut into one part for each block.
struct KeyParts {
  SortOrder order;
  View input;
  std::int64_t part_length;
  // The words of shared memory for counting. Each count has several copies, which neighbouring
  // threads use, so that equal digits do not queue for one address.
  std::int64_t counters;

  std::int64_t parts() const { return ceil_div(input.shape[1], part_length); }
  std::int64_t blocks() const { return input.shape[0] * parts(); }
};

// Fills `counts`, int32 (rows, 256 digits * parts), for one byte of the keys.
struct RadixCount {
  KeyParts keys;
  std::int64_t byte;
  View counts;
};

// Moves elements by the scanned counts, and writes the places from `first` on.
struct RadixMove : RadixCount {
  // Where the elements began, as uint32. The first pass has none.
  std::optional<View> origins;
  std::optional<View> values;
  // uint32 or int64.
  std::optional<View> indices;
  std::int64_t first;
  // The elements of a tile that each thread holds.
  std::int64_t held;

  const View& output() const { return values ? *values : *indices; }
};

// Narrows the bounds of two ranks by the counts of `previous_byte`. Then collects the candidates if
// they fit, or else counts `byte`. Bytes 0 to 3 of an entry are its position.
struct SelectStep {
  KeyParts keys;
  Candidates candidates;
  std::int64_t step;
  std::int64_t previous_byte;
  std::int64_t byte;
  std::int64_t first_rank;
  std::int64_t last_rank;
};

// Each appends one launch of a kernel of the back end.
class SortKernels {
 public:
  virtual ~SortKernels() = default;

  virtual void add_network(const NetworkSort& sort) = 0;
  virtual void add_count(const RadixCount& count) = 0;
  virtual void add_move(const RadixMove& move) = 0;
  virtual void add_select(const SelectStep& step) = 0;
};

void add_sort(Plan& plan, const Sort& sort, const Views& operands, const SortTuning& tuning,
              SortKernels& kernels);

// A stable sort of unsigned keys, each of which takes a word along. All four are (1, length), with
// a stride of 1.
struct PairSort {
  View sorted_keys;
  View sorted_words;
  View keys;
  View words;
  // The higher bytes of every key are 0.
  std::int64_t key_bytes;
};

void add_pair_sort(Plan& plan, const PairSort& sort, const SortTuning& tuning,
                   SortKernels& kernels);

}  // namespace nk::gpu
