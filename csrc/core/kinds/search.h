#pragma once

#include "core/operations/verifier.h"

namespace nk {

// output = how many entries of a sorted table come before the value, in the order of Sort.
// Inputs: the values, which have the int64 output's shape, ordered and merged as a map's; and the
// table, a vector. Both have one compute dtype other than bool. With a table that is not sorted,
// the result is still between 0 and its length.
struct Search {
  static constexpr std::string_view kSavedAs = "search";

  // Whether entries that tie with the value count too.
  bool right = false;

  std::string name() const { return "searchsorted"; }
  double arithmetic(ConstOperands operands) const { return 200.0 * operands.outputs[0].size(); }

  void normalize(MutableOperands operands) const {
    merge_leading_axes({operands.outputs, operands.inputs.first(1)}, 0);
  }

  void verify(const Verifier& check) const {
    check.counts(2, 2, 0);
    check.apart(false);
    check.output_dtype(DType::int64);
    require_shape(check.inputs[0], check.outputs[0].shape);
    const Operand& table = check.inputs[1];
    require(table.shape.size() == 1 && table.dtype == check.inputs[0].dtype &&
                is_compute_dtype(table.dtype) && table.dtype != DType::bool_,
            "it cannot search ", table, " for ", check.inputs[0].dtype);
  }

  auto fields() const { return std::tie(right); }
  bool operator==(const Search&) const = default;
};

NK_SAVED_NAMES(Search, "right");

}  // namespace nk
