#pragma once

#include <span>
#include <vector>

#include "core/kinds/rows.h"

namespace nk {

// The program of a Rows, cut into the plain programs and folds that a kernel runs in order. Stage n
// holds what needs n folds, one after another. So softmax's stages are the maximum; the
// exponentials and their sum; and the quotients.
//
// They pass numbered values to each other: the outputs, then the inputs, then those that the kernel
// holds.
struct RowStages {
  struct Value {
    DType dtype;
    bool is_per_row;
    // The stages that first and last touch it.
    int first_stage = 0;
    int last_stage = 0;
  };

  // It has nothing to do if it has no outputs.
  struct Part {
    Program program;
    SmallVector<int, 4> outputs;
    SmallVector<int, 4> inputs;
  };

  struct Fold {
    Reduction reduction;
    // The first has a value for each element, and the second for each row.
    int term;
    int total;
  };

  struct Stage {
    Part per_row;
    Part per_element;
    SmallVector<Fold, 2> folds;
  };

  // An input is itself a fold's term only if its elements are adjacent along `dense_axis`.
  RowStages(const Rows& rows, std::span<const Operand> outputs, std::span<const Operand> inputs,
            std::size_t dense_axis);

  bool is_output(int value) const { return value < output_count; }
  bool is_operand(int value) const { return value < operand_count; }

  int output_count;
  int operand_count;
  std::vector<Value> values;
  // Since an output may replace an input, only the last stage that has elements writes any. A stage
  // after it writes the outputs that have one value for each row.
  std::vector<Stage> stages;
};

}  // namespace nk
