#pragma once

#include "backends/cuda/plan/plan.h"

namespace nk::cuda {

// Has `program` store alpha * result + beta * output, where `result` is a value of its own in the
// compute dtype, and alpha and beta are the launch's first two scalars. May append to `inputs`.
inline void store_blend(Program& program, ValueId result, const View& output, Views& inputs,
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
}

// Appends that program as a map.
inline void add_blend(Plan& plan, Program program, ValueId result, const View& output, Views inputs,
                      bool accumulate) {
  store_blend(program, result, output, inputs, accumulate);
  plan.add(Map{std::move(program)}, {output}, inputs);
}

// Stores alpha * activation(product + bias) + beta * output. `inputs` holds the product, and gains
// the others.
inline Program epilogue_program(const View& output, Views& inputs, const std::optional<View>& bias,
                                Activation activation, bool accumulate) {
  const DType real = compute_dtype(output.dtype);
  Program program;
  ValueId result = program.cast(program.input(0, inputs[0].dtype), real);
  if (bias) {
    inputs.push_back(*bias);
    result =
        program.apply(ScalarOp::add, result, program.cast(program.input(1, bias->dtype), real));
  }
  if (activation == Activation::sigmoid) {
    result = program.apply(ScalarOp::sigmoid, result);
  } else if (activation == Activation::relu) {
    // Programs have no constants, and x < x is always false.
    const ValueId zero = program.cast(program.apply(ScalarOp::less, result, result), real);
    result = program.apply(ScalarOp::maximum, result, zero);
  }
  store_blend(program, result, output, inputs, accumulate);
  return program;
}

// Appends that program as a map.
inline void add_epilogue(Plan& plan, const View& output, const View& product,
                         const std::optional<View>& bias, Activation activation, bool accumulate) {
  Views inputs{product};
  Program program = epilogue_program(output, inputs, bias, activation, accumulate);
  plan.add(Map{std::move(program)}, {output}, inputs);
}

}  // namespace nk::cuda
