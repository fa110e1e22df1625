#include "backends/gpu/softmax.h"

namespace nk::gpu {
namespace {

// The reduction's last steps. From a row's largest value and its sum of exp(x - largest), it gives
// the former and the row's normalizer.
Program softmax_measures(const Softmax& softmax, DType real) {
  Program program = cast_program(real, real);
  const ValueId sum = program.input(1, real);
  program.outputs.push_back(
      program.apply(softmax.logarithm ? ScalarOp::log : ScalarOp::reciprocal, sum));
  return program;
}

// The map's inputs are x, those two measures and, if the softmax accumulates, the output.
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

}  // namespace

void add_softmax_passes(Plan& plan, const Softmax& softmax, const View& output, const View& input,
                        const AddExponentials& add_exponentials) {
  const DType real = compute_dtype(input.dtype);
  const Dims rows(input.shape.begin(), input.shape.end() - 1);
  const View largest = plan.add_scratch(real, rows);
  const View normalizer = plan.add_scratch(real, rows);
  add_exponentials(softmax_measures(softmax, real), {largest, normalizer, input});

  Views inputs{input};
  for (View per_row : {largest, normalizer}) {
    per_row.shape = input.shape;
    per_row.strides.push_back(0);
    inputs.push_back(per_row);
  }
  if (softmax.accumulate) inputs.push_back(output);
  plan.add(softmax_results(softmax, input.dtype), {output}, inputs);
}

}  // namespace nk::gpu
