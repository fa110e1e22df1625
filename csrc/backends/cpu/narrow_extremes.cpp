#include "backends/cpu/narrow_extremes.h"

#include "backends/cpu/tiles/narrowing.h"

namespace nk::cpu {
namespace {

// `finish`, for an input that has first to be cast from `dtype`.
Program after_cast(const Program& finish, DType dtype) {
  Program program;
  SmallVector<ValueId, 8> places;
  for (Instruction step : finish.instructions) {
    if (step.kind == Instruction::Kind::input) {
      places.push_back(program.cast(program.input(0, dtype), step.dtype));
      continue;
    }
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = places[step.args[i]];
    places.push_back(static_cast<ValueId>(program.instructions.size()));
    program.instructions.push_back(step);
  }
  for (const ValueId output : finish.outputs) program.outputs.push_back(places[output]);
  return program;
}

}  // namespace

std::optional<Reduce> in_own_width(const Reduce& reduce, const Operation& operation) {
  const Operand& input = operation.inputs[0];
  const bool is_bool = input.dtype == DType::bool_;
  if (reduce.reduction < Reduction::max || !(is_bool || is_narrow(input.dtype)) ||
      reduce.element != cast_program(input.dtype, compute_dtype(input.dtype))) {
    return std::nullopt;
  }
  // Narrow lanes are too few to number rows, so positions are found only along long ones.
  const bool is_long_row = input.shape.size() == operation.outputs[0].shape.size() + 1 &&
                           input.strides.back() == 1 && input.shape.back() >= 128;
  if (gives_position(reduce.reduction) && (is_bool || !is_long_row)) return std::nullopt;
  // A bool's byte is true unless it is 0.
  const DType dtype = is_bool ? DType::uint8 : input.dtype;
  Reduce narrow = reduce;
  narrow.element = cast_program(dtype, dtype);
  narrow.finish = after_cast(reduce.finish, dtype);
  return narrow;
}

}  // namespace nk::cpu
