#pragma once

#include <algorithm>

#include "core/operations/verifier.h"

namespace nk {

// A stable sort along the last axis, of any real dtype. NaN of either sign is the largest value,
// and -0.0 ties with 0.0; ties keep their order, also when `descending`, and values keep their
// bits. The outputs hold the ranks from `first` on, as many as their last axis is long, so that a
// median or the top few need no whole sort. All operands have rank 2 or more, and share their other
// axes, which are ordered and merged as a map's. Indices are int64, and come after the values.
struct Sort {
  static constexpr std::string_view kSavedAs = "sort";

  enum class Gives : std::uint8_t { values, indices, both };

  Gives gives = Gives::values;
  bool descending = false;
  std::int64_t first = 0;
  // Ascending ranks. If there are any, a partition is enough: each of them holds its own element,
  // with nothing larger before it and nothing smaller after. The outputs are then whole rows, of
  // values or of indices, and `descending` is false.
  Dims pivots;

  bool gives_values() const { return gives != Gives::indices; }
  bool gives_indices() const { return gives != Gives::values; }

  std::string name() const {
    return text(gives == Gives::indices ? "arg" : "", pivots.empty() ? "sort" : "partition");
  }
  std::string main_operands(ConstOperands operands) const { return to_text(operands.inputs[0]); }
  // As several passes over the rows.
  double arithmetic(ConstOperands operands) const { return 1e3 * operands.inputs[0].size(); }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 1); }

  void verify(const Verifier& check) const {
    check.counts(1, 1, 0, gives == Gives::both ? 2 : 1);
    check.apart(false);
    const Operand& x = check.inputs[0];
    require(!is_complex(x.dtype), "it cannot sort ", x.dtype);
    require(!x.shape.empty() && !check.outputs[0].shape.empty(), "it needs an axis");
    const std::int64_t length = x.shape.back();
    Dims shape = x.shape;
    shape.back() = check.outputs[0].shape.back();
    for (const Operand& output : check.outputs) require_shape(output, shape);
    require(first >= 0 && first <= length - shape.back(), "its ranks lie outside the rows");
    if (gives_values()) check.output_dtype(x.dtype);
    require(!gives_indices() || check.outputs.back().dtype == DType::int64,
            "its indices must be int64");
    require(pivots.empty() ||
                (shape.back() == length && !descending && gives != Gives::both &&
                 std::ranges::is_sorted(pivots) && pivots[0] >= 0 && pivots.back() < length),
            "its pivots are malformed");
  }

  auto fields() const { return std::tie(gives, descending, first, pivots); }
  bool operator==(const Sort&) const = default;
};

NK_SAVED_NAMES(Sort, "gives", "descending", "first", "pivots");
NK_SAVED_NAMES(Sort::Gives, "values", "indices", "both");

}  // namespace nk
