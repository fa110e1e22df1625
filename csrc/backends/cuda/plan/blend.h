#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// Appends a map that stores alpha * result + beta * output, where `result` is a value of `program`
// in the compute dtype, and alpha and beta are the launch's first two scalars.
inline void add_blend(Plan& plan, Program program, ValueId result, const View& output, Views inputs,
                      bool accumulate) {
  const DType real = program.dtype_of(result);
  result = program.apply(ScalarOp::multiply, program.scalar(0, real), result);
  if (accumulate) {
    const ValueId old = program.cast(program.input(inputs.size(), output.dtype), real);
    const ValueId kept = program.apply(ScalarOp::multiply, program.scalar(1, real), old);
    result = program.apply(ScalarOp::add, result, kept);
    inputs.push_back(output);
  }
  program.outputs.push_back(program.cast(result, output.dtype));
  plan.add(Map{std::move(program)}, {output}, inputs);
}

}  // namespace nk::cuda
