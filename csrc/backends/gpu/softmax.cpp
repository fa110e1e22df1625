#include "backends/gpu/softmax.h"

namespace nk {

Program softmax_measures(const Softmax& softmax, DType real) {
  Program program = cast_program(real, real);
  const ValueId sum = program.input(1, real);
  program.outputs.push_back(
      program.apply(softmax.logarithm ? ScalarOp::log : ScalarOp::reciprocal, sum));
  return program;
}

Map softmax_results(const Softmax& softmax, DType dtype) {
  const DType real = compute_dtype(dtype);
  Program program;
  const ValueId x = program.cast(program.input(0, dtype), real);
  const ValueId shifted = program.apply(ScalarOp::subtract, x, program.input(1, real));
  const ValueId normalizer = program.input(2, real);
  // The minimum is always `shifted`. It keeps a shader compiler from adding the measures first.
  ValueId result =
      softmax.logarithm
          ? program.apply(ScalarOp::subtract, program.apply(ScalarOp::minimum, shifted, normalizer),
                          normalizer)
          : program.apply(ScalarOp::multiply, program.apply(ScalarOp::exp, shifted), normalizer);
  result = program.apply(ScalarOp::multiply, program.scalar(0, real), result);
  if (softmax.accumulate) {
    const ValueId old = program.cast(program.input(3, dtype), real);
    const ValueId kept = program.apply(ScalarOp::multiply, program.scalar(1, real), old);
    result = program.apply(ScalarOp::add, result, kept);
  }
  program.outputs.push_back(program.cast(result, dtype));
  return {std::move(program)};
}

}  // namespace nk
