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

// Appends a map that stores alpha * activation(product + bias) + beta * output.
inline void add_epilogue(Plan& plan, const View& output, const View& product,
                         const std::optional<View>& bias, Activation activation, bool accumulate) {
  const DType real = compute_dtype(output.dtype);
  Views inputs{product};
  Program program;
  ValueId result = program.cast(program.input(0, product.dtype), real);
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
  add_blend(plan, program, result, output, inputs, accumulate);
}

}  // namespace nk::cuda
