#pragma once

#include <bit>

#include "core/operations/verifier.h"

namespace nk {

// A map of one output whose program also reads random words from Philox4x32-10.
// The element at `position` (the sum of its indices times `positions`) owns words position * words
// and on of a stream whose word i is word i % 4 of the block at counter + i / 4. That sum is taken
// in the counter's low 64 bits. The program sees its words as uint32 inputs, numbered after the
// operands. Scalars 0 to 5 are uint32: the key's two words, then the counter's four, lowest first.
struct Random {
  static constexpr std::string_view kSavedAs = "random";
  static constexpr std::size_t kStateScalars = 6;

  Program program;
  // For each element: 1, 2 or 4.
  std::uint8_t words = 1;
  // Not negative, and merged along with the operands' strides; {1} for row-major data.
  Dims positions;

  std::string name() const { return "random"; }
  double arithmetic(ConstOperands operands) const {
    return operands.outputs[0].size() * program.arithmetic();
  }

  void normalize(MutableOperands operands) {
    const Operand& output = operands.outputs[0];
    Operand stream{DType::uint64, output.shape, positions};
    std::vector<Operand*> merged = pointers_to(operands);
    merged.push_back(&stream);
    merge_axes(merged, 0, output.shape.size(), &output);
    positions = stream.strides;
  }

  void verify(const Verifier& check) const {
    check.counts(0, Verifier::kMostInputs);
    check.one_shape();
    check.apart(true);
    require(check.scalars >= kStateScalars && std::has_single_bit(words) && words <= 4 &&
                positions == contiguous_strides(check.outputs[0].shape),
            "its random stream is malformed");
    std::vector<DType> inputs = check.input_dtypes();
    inputs.resize(inputs.size() + words, DType::uint32);
    check.output_dtype(check.program(program, inputs));
  }

  auto fields() const { return std::tie(program, words, positions); }
  bool operator==(const Random&) const = default;
};

NK_SAVED_NAMES(Random, "program", "words", "positions");

}  // namespace nk
