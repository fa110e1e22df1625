#pragma once

#include <vector>

#include "backends/cpu/kernel_set.h"
#include "core/operations/row_stages.h"

namespace nk::cpu {

// A stage's work on the elements, in the form that runs fastest on the CPU.
struct RowSweeps {
  static constexpr int kNoCentre = -1;

  // A value for each element, less perhaps one for each row.
  struct Factor {
    int value;
    int centre = kNoCentre;
  };

  struct Fold {
    Reduction reduction;
    // Its term, or the two whose product that is.
    SmallVector<Factor, 2> factors;
    int total;
    // Whether no sweep computes its term. It then goes first, since one may replace an input.
    bool goes_first;
  };

  // It may add to the stages' values.
  RowSweeps(RowStages& cut, int stage, const Operation& operation, bool interleaved);

  // They run in order.
  std::vector<RowStages::Part> sweeps;
  std::vector<Fold> folds;
};

}  // namespace nk::cpu
