#pragma once

#include "core/operations/verifier.h"

namespace nk {

// outputs = program(inputs), element by element.
// All operands have one shape of rank 1 or more, with the axes in the first output's memory order
// and merged where every operand allows. An output may be exactly the same elements as an input.
struct Map {
  static constexpr std::string_view kSavedAs = "map";

  Program program;

  std::string name() const {
    using enum Instruction::Kind;
    if (program.has(apply)) return program.label("map");
    if (program.has(select)) return "where";
    if (!program.has(input)) return "fill";
    return program.has(cast) || program.has(complex) ? "cast" : "copy";
  }
  bool may_fault() const { return program.may_fault(); }
  double arithmetic(ConstOperands operands) const {
    return operands.outputs[0].size() * program.arithmetic();
  }

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 0); }

  void verify(const Verifier& check) const {
    check.counts(0, Verifier::kMostInputs);
    check.one_shape();
    check.apart(true);
    check.output_dtype(
        check.program(program, check.input_dtypes(), check.outputs[0].shape.size() == 1));
  }

  auto fields() const { return std::tie(program); }
  bool operator==(const Map&) const = default;
};

NK_SAVED_NAMES(Map, "program");

}  // namespace nk
