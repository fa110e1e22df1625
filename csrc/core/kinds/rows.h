#pragma once

#include "core/kinds/reduce.h"

namespace nk {

// Maps and reductions along the last axis, in one kernel that holds each row while it runs them.
// Only the optimiser makes it, and no file holds it. See core/operations/row_stages.h.
// All operands have one shape of rank 2 or more, whose other axes are ordered and merged as a
// map's. A row has at least two elements, and no more than the device can hold. An operand with
// stride 0 along the row has one value for each row. An output that has one for each element may be
// exactly the same elements as an input.
struct Rows {
  static constexpr std::string_view kSavedAs = "rows";

  // The sum, product or extreme of one of the program's values over the row.
  struct Fold {
    Reduction reduction;
    // In a compute dtype other than bool.
    ValueId term;

    auto fields() const { return std::tie(reduction, term); }
    bool operator==(const Fold&) const = default;
  };

  // Its inputs are the operands, and then each fold's total, which it loads after that fold's term.
  // It has no index, and raises no Fault.
  Program program;
  SmallVector<Fold, 2> folds;
  // Whether the rows lie side by side in memory, as the columns of a matrix do.
  bool interleaved = false;

  std::string name() const {
    std::string head = "rows";
    for (const Fold& fold : folds)
      head += text("_", kSavedNames<Reduction>[static_cast<std::size_t>(fold.reduction)]);
    return program.label(head);
  }
  double arithmetic(ConstOperands operands) const {
    return operands.outputs[0].size() * program.arithmetic();
  }

  void normalize(MutableOperands operands) const {
    const std::vector<Operand*> all = pointers_to(operands);
    const Operand* largest = all[0];
    for (const Operand* operand : all) {
      if (operand->distinct_bytes() > largest->distinct_bytes()) largest = operand;
    }
    merge_axes(all, 0, largest->shape.size() - 1, largest);
  }

  void verify(const Verifier&) const { require(false, "a file cannot hold fused rows"); }

  auto fields() const { return std::tie(program, folds, interleaved); }
  bool operator==(const Rows&) const = default;
};

NK_SAVED_NAMES(Rows, "program", "folds", "interleaved");
NK_SAVED_NAMES(Rows::Fold, "reduction", "term");

}  // namespace nk
