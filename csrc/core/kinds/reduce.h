#pragma once

#include <algorithm>

#include "core/operations/verifier.h"

namespace nk {

// max and min give NaN if any value is. argmax and argmin give the first NaN, else the first of the
// ties, as a row-major position in the reduced axes.
enum class Reduction : std::uint8_t { sum, prod, max, min, argmax, argmin };

NK_SAVED_NAMES(Reduction, "sum", "prod", "max", "min", "argmax", "argmin");

constexpr bool gives_position(Reduction reduction) { return reduction >= Reduction::argmax; }

// output = finish(reduction of element(inputs)).
// The output has the kept axes; each input has those, then the reduced ones. Both groups have rank
// 1 or more, are in the first input's memory order (the reduced axes of a position keep theirs),
// and are merged where every operand allows.
struct Reduce {
  static constexpr std::string_view kSavedAs = "reduce";

  Reduction reduction;
  // Gives one value in a compute dtype, which is the accumulator's; bool only for max and min. A
  // sum may also be complex, and then runs as a pair (see core/operations/sum_pairs.h).
  Program element;
  // From input 0, the accumulator, to the output. Shares the scalars with `element`. Empty for a
  // position, whose output is int64.
  Program finish;

  std::string name() const {
    return element.label(kSavedNames<Reduction>[static_cast<std::size_t>(reduction)]);
  }
  std::string main_operands(ConstOperands operands) const { return to_text(operands.inputs[0]); }
  double arithmetic(ConstOperands operands) const {
    return operands.inputs[0].size() * element.arithmetic();
  }

  void normalize(MutableOperands operands) const {
    const Operand& leader = operands.inputs[0];
    const std::size_t kept = operands.outputs[0].shape.size();
    merge_axes(pointers_to({{}, operands.inputs}), kept, leader.shape.size(),
               gives_position(reduction) ? nullptr : &leader);
    merge_axes(pointers_to(operands), 0, kept, &leader);
  }

  void verify(const Verifier& check) const {
    check.counts(1, Verifier::kMostInputs);
    const Dims& shape = check.inputs[0].shape;
    for (const Operand& input : check.inputs) require_shape(input, shape);
    require_shape(
        check.outputs[0],
        {shape.begin(), shape.begin() + std::min(shape.size(), check.outputs[0].shape.size())});
    check.apart(false);
    const DType accumulator = check.program(element, check.input_dtypes());
    const bool takes_bool = reduction == Reduction::max || reduction == Reduction::min;
    require(is_complex(accumulator)
                ? reduction == Reduction::sum
                : is_compute_dtype(accumulator) && (accumulator != DType::bool_ || takes_bool),
            "it cannot reduce ", accumulator);
    const bool is_position = gives_position(reduction);
    require(!is_position || finish == Program(), "a position takes no finishing program");
    check.output_dtype(is_position ? DType::int64 : check.program(finish, {accumulator}));
  }

  auto fields() const { return std::tie(reduction, element, finish); }
  bool operator==(const Reduce&) const = default;
};

NK_SAVED_NAMES(Reduce, "reduction", "element", "finish");

}  // namespace nk
