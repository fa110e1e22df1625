#include "backends/gpu/attention_programs.h"

#include <limits>

#include "core/dtype_visit.h"

namespace nk::gpu {
namespace {

ValueId real_constant(Program& program, DType real, double value) {
  return program.constant(float_bits(real, value), real);
}

// Leaves in `inputs` how many it has read.
ValueId masked_score(Program& program, const Attention& attention, std::span<const View> masks,
                     DType real, std::size_t& inputs) {
  const ValueId product = program.input(inputs++, real);
  ValueId score = program.apply(ScalarOp::multiply, product, program.scalar(0, real));
  for (const View& mask : masks) score = attention.masked(program, score, inputs++, mask.dtype);
  if (attention.causal == Attention::Causal::none) return score;
  const ValueId key = program.input(inputs++, DType::uint32);
  const ValueId last = program.input(inputs++, DType::uint32);
  const ValueId is_seen = program.apply(ScalarOp::less_equal, key, last);
  return program.select(is_seen, score,
                        real_constant(program, real, -std::numeric_limits<double>::infinity()));
}

// Only a row with nothing kept has no weight.
ValueId unless_weightless(Program& program, ValueId total, ValueId value) {
  const ValueId zero = real_constant(program, program.dtype_of(total), 0);
  return program.select(program.apply(ScalarOp::equal, total, zero), zero, value);
}

}  // namespace

Reduce largest_score(const Attention& attention, std::span<const View> masks, DType real) {
  Reduce reduce{Reduction::max};
  std::size_t inputs = 0;
  reduce.element.outputs.push_back(masked_score(reduce.element, attention, masks, real, inputs));
  const double lowest = real == DType::float32 ? std::numeric_limits<float>::lowest()
                                               : std::numeric_limits<double>::lowest();
  Program& finish = reduce.finish;
  const ValueId largest = finish.input(0, real);
  finish.outputs.push_back(
      finish.apply(ScalarOp::maximum, largest, real_constant(finish, real, lowest)));
  return reduce;
}

Map exponential_of_score(const Attention& attention, std::span<const View> masks, DType real,
                         int subtrahends) {
  Program program;
  std::size_t inputs = 0;
  ValueId value = masked_score(program, attention, masks, real, inputs);
  for (int i = 0; i < subtrahends; ++i)
    value = program.apply(ScalarOp::subtract, value, program.input(inputs++, real));
  program.outputs.push_back(program.apply(ScalarOp::exp, value));
  return {std::move(program)};
}

Reduce sum_of_products(DType real, std::span<const DType> inputs) {
  Reduce reduce{Reduction::sum, {}, cast_program(real, real)};
  Program& element = reduce.element;
  ValueId value = element.cast(element.input(0, inputs[0]), real);
  for (std::size_t i = 1; i < inputs.size(); ++i)
    value =
        element.apply(ScalarOp::multiply, value, element.cast(element.input(i, inputs[i]), real));
  element.outputs.push_back(value);
  return reduce;
}

Map weighted_mean(const Attention& attention, DType dtype) {
  const DType real = compute_dtype(dtype);
  Program program;
  const ValueId sum = program.input(0, real);
  const ValueId total = program.input(1, real);
  ValueId mean = program.apply(ScalarOp::divide, sum, total);
  if (!attention.is_literal) mean = unless_weightless(program, total, mean);
  program.outputs.push_back(program.cast(mean, dtype));
  return {std::move(program)};
}

Map attention_statistics(DType real) {
  Program program = cast_program(real, real);
  const ValueId total = program.input(1, real);
  program.outputs.push_back(unless_weightless(program, total, program.apply(ScalarOp::log, total)));
  return {std::move(program)};
}

Map gradient_at_product(DType real) {
  Program program;
  const ValueId probability = program.input(0, real);
  const ValueId gradient = program.input(1, real);
  const ValueId excess = program.apply(ScalarOp::subtract, gradient, program.input(2, real));
  const ValueId at_score = program.apply(ScalarOp::multiply, probability, excess);
  program.outputs.push_back(program.apply(ScalarOp::multiply, at_score, program.scalar(0, real)));
  return {std::move(program)};
}

}  // namespace nk::gpu
