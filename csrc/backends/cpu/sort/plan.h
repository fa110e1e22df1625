#pragma once

#include <vector>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/sort/routines.h"

namespace nk::cpu {

// What is the same for all rows of a sort. It does not depend on the number of threads.
struct SortPlan {
  enum class Method : std::uint8_t { network, counting, splitting };

  SortPlan(const Sort& sort, const Operation& operation);

  bool is_whole() const { return count == length; }
  bool is_partition() const { return !sort.pivots.empty(); }
  int key_bits() const { return static_cast<int>(8 * size); }
  // to[i] = from[indices[i]], for `from` of `extent` elements.
  void gather(std::byte* to, const std::byte* from, std::int64_t extent,
              const std::int64_t* indices, std::int64_t elements) const;

  Sort sort;
  DType dtype;
  // Of an element, in bytes.
  std::int64_t size;
  // Of an input's row, and of an output's.
  std::int64_t length;
  std::int64_t count;
  const SortRoutines& routines;

  Method method = Method::splitting;
  WordLayout layout;
  std::int64_t word_size;
  // The keys of each set of twins, when values alone are sorted.
  std::vector<Bounds<std::uint64_t>> twins;
};

// One row's operands, each of adjacent elements. An output that is not wanted is null.
struct SortRow {
  const std::byte* input;
  std::byte* values;
  std::int64_t* indices;
};

}  // namespace nk::cpu
