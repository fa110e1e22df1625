#pragma once

#include "core/operations/verifier.h"

namespace nk {

// output = the values where a mask is true, in row-major order.
// Inputs: the bool mask and, optionally, values of its shape and of the output's dtype. Without
// them, the output is the int64 row-major positions. Their axes are merged but keep their order.
// The output is a vector of stride 1, as long as the caller has counted. Should that be wrong,
// further values are dropped, and further places are set to 0.
struct Compact {
  static constexpr std::string_view kSavedAs = "compact";

  std::string name() const { return "compact"; }
  std::string main_operands(ConstOperands operands) const {
    return to_text(operands.inputs.back());
  }

  void normalize(MutableOperands operands) const {
    merge_axes(pointers_to({{}, operands.inputs}), 0, operands.inputs[0].shape.size(), nullptr);
  }

  void verify(const Verifier& check) const {
    check.counts(1, 2, 0);
    check.apart(false);
    const Operand& output = check.outputs[0];
    require(output.shape.size() == 1 && (output.shape[0] == 1 || output.strides[0] == 1),
            "its output must be a contiguous vector");
    require(check.inputs[0].dtype == DType::bool_, "its mask cannot be ", check.inputs[0].dtype);
    require_shape(check.inputs.back(), check.inputs[0].shape);
    check.output_dtype(check.inputs.size() == 2 ? check.inputs[1].dtype : DType::int64);
  }

  auto fields() const { return std::tie(); }
  bool operator==(const Compact&) const = default;
};

NK_SAVED_NAMES(Compact);

}  // namespace nk
