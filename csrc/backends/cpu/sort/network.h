#pragma once

#include <vector>

#include "backends/cpu/sort/plan.h"

namespace nk::cpu {

// Rows of each operand. An output that is not wanted has no data.
struct SortPanel {
  Tile input;
  Tile values;
  Tile indices;
  std::int64_t rows;
};

// Sorts short rows many at a time, one in each lane of a vector.
class SortingNetwork {
 public:
  SortingNetwork() = default;
  explicit SortingNetwork(const SortPlan& plan);

  std::int64_t most_rows() const { return most_rows_; }
  void sort(const SortPlan& plan, const SortPanel& panel) const;

 private:
  template <class Word>
  void sort_as(const SortPlan& plan, const SortPanel& panel) const;

  std::vector<Comparator> comparators_;
  std::int64_t most_rows_ = 0;
  CopyFunction copy_values_ = nullptr;
  CopyFunction copy_indices_ = nullptr;
};

}  // namespace nk::cpu
