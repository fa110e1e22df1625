#pragma once

#include <algorithm>

#include "core/operations/verifier.h"

namespace nk {

// output[..., positions[j]] = combine(output[..., positions[j]], values[..., j]) for each j.
// Inputs: the positions, a vector of int32 or int64; and the values, of the output's dtype. The
// values have the slice axes, then one as long as the positions. The output has the slice axes,
// then the indexed ones, in which a position counts row-major, and from the end if it is negative.
// Both groups have rank 1 or more and are merged; the slice axes are in the output's memory order.
//
// Elements at no position keep their values. A position out of range raises a Fault: on the CPU
// nothing is then written, and on a GPU that position is passed over.
struct Scatter {
  static constexpr std::string_view kSavedAs = "scatter";

  // Of several values assigned to one place, the last wins. The others need a compute dtype other
  // than bool, and give the same bits at each run and each thread count. Integers wrap, float sums
  // are blocked, and max and min give NaN if any value is.
  enum class Combine : std::uint8_t { assign, add, multiply, max, min };

  Combine combine = Combine::assign;
  // A promise that no two positions name one place. If it is broken, some values may be lost.
  bool distinct = false;

  std::string name() const {
    constexpr std::array kNames{"scatter", "scatter_add", "scatter_multiply", "scatter_max",
                                "scatter_min"};
    return kNames[static_cast<std::size_t>(combine)];
  }
  std::string main_operands(ConstOperands operands) const { return to_text(operands.inputs[1]); }
  bool reads_output() const { return true; }
  bool may_fault() const { return true; }
  std::int64_t bytes_touched(ConstOperands operands) const {
    const Operand& values = operands.inputs[1];
    return operands.inputs[0].distinct_bytes() + values.distinct_bytes() +
           std::min(values.size() * itemsize(values.dtype), operands.outputs[0].distinct_bytes());
  }
  // As a sort of the positions.
  double arithmetic(ConstOperands operands) const { return 1e3 * operands.inputs[0].size(); }

  void normalize(MutableOperands operands) const {
    Operand& output = operands.outputs[0];
    Operand& values = operands.inputs[1];
    const std::size_t slice_axes = values.shape.size() - 1;
    merge_axes({&output}, slice_axes, output.shape.size(), nullptr);
    merge_axes({&output, &values}, 0, slice_axes, &output);
  }

  void verify(const Verifier& check) const {
    check.counts(2, 2, 0);
    check.apart(false);
    const Operand& positions = check.inputs[0];
    const Operand& values = check.inputs[1];
    const Operand& output = check.outputs[0];
    require(positions.shape.size() == 1 &&
                (positions.dtype == DType::int32 || positions.dtype == DType::int64),
            "its positions cannot be ", positions);
    require(!values.shape.empty() && values.shape.size() <= output.shape.size() + 1,
            "it cannot scatter ", values, " into ", output);
    Dims shape = slice(output.shape, 0, values.shape.size() - 1);
    shape.push_back(positions.shape[0]);
    require_shape(values, shape);
    check.output_dtype(values.dtype);
    require(combine == Combine::assign ||
                (is_compute_dtype(values.dtype) && values.dtype != DType::bool_),
            "it cannot combine ", values.dtype);
  }

  auto fields() const { return std::tie(combine, distinct); }
  bool operator==(const Scatter&) const = default;
};

NK_SAVED_NAMES(Scatter, "combine", "distinct");
NK_SAVED_NAMES(Scatter::Combine, "assign", "add", "multiply", "max", "min");

}  // namespace nk
