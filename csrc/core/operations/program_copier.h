#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/operations/program.h"

namespace nk {

// Builds a program out of only those steps of another that some of its values need.
class ProgramCopier {
 public:
  // Is asked once about each value that is needed. It gives the number of the input from which the
  // copy loads that value, or nothing to have it computed. It may itself call `copy`.
  using InputFor = std::function<std::optional<std::size_t>(ValueId)>;

  ProgramCopier(const Program& source, InputFor input_for)
      : source_(source), input_for_(std::move(input_for)), copies_(source.instructions.size()) {}

  ValueId copy(ValueId value) {
    if (const std::optional<ValueId> known = copies_[value]) return *known;
    Instruction step = source_.instructions[value];
    if (const std::optional<std::size_t> input = input_for_(value))
      return copies_[value].emplace(program.input(*input, step.dtype));
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = copy(step.args[i]);
    program.instructions.push_back(step);
    return copies_[value].emplace(static_cast<ValueId>(program.instructions.size() - 1));
  }

  // Gives the program, with all of the source's outputs.
  Program copy_outputs() {
    for (const ValueId output : source_.outputs) program.outputs.push_back(copy(output));
    return std::move(program);
  }

  Program program;

 private:
  const Program& source_;
  InputFor input_for_;
  std::vector<std::optional<ValueId>> copies_;
};

}  // namespace nk
