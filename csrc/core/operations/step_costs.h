#pragma once

#include "core/operations/program.h"

// What a program's steps cost, for the optimiser and the back ends that weigh them.

namespace nk {

// Whether it is a function such as exp, sin or pow, which takes dozens of machine instructions.
inline bool is_elementary_function(const Instruction& step) {
  return step.kind == Instruction::Kind::apply && step.op != ScalarOp::sqrt &&
         (info(step.op).rule == TypeRule::floating || step.op == ScalarOp::pow);
}

// Whether it is sin, cos or tan, whose range reduction is longer still.
inline bool is_trigonometric(const Instruction& step) {
  return step.kind == Instruction::Kind::apply &&
         (step.op == ScalarOp::sin || step.op == ScalarOp::cos || step.op == ScalarOp::tan);
}

// An element's load from memory, or its store, in the units of `work_of`.
inline constexpr std::int64_t kWorkOfAnAccess = 12;
// So little costs less than a store and a load, even in the cache.
inline constexpr std::int64_t kNegligibleWork = 8;

// For one element, in additions and loads from the cache.
inline std::int64_t work_of(const Program& program) {
  using enum Instruction::Kind;
  std::int64_t work = 0;
  for (const Instruction& step : program.instructions) {
    if (step.kind == scalar || step.kind == constant) continue;
    const bool divides =
        step.kind == apply && (step.op == ScalarOp::divide || step.op == ScalarOp::sqrt ||
                               step.op == ScalarOp::floor_divide || step.op == ScalarOp::remainder);
    work += is_elementary_function(step) ? 24 : divides ? 8 : 1;
  }
  return work;
}

}  // namespace nk
