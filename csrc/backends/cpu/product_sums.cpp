#include "backends/cpu/product_sums.h"

#include "backends/cpu/tiles/pairing.h"

namespace nk::cpu {
namespace {

struct InputFactor {
  int input;
  bool is_conjugated;
};

// In a paired program, a conjugate is its number with the sign bit of the second part flipped.
std::optional<InputFactor> as_input_factor(const Program& program, ValueId value) {
  using Kind = Instruction::Kind;
  const Instruction& step = program.instructions[value];
  if (step.kind == Kind::input) return {{step.args[0], false}};
  if (step.kind != Kind::apply || step.op != ScalarOp::bitwise_xor) return std::nullopt;
  const Instruction& number = program.instructions[step.args[0]];
  const Instruction& signs = program.instructions[step.args[1]];
  if (number.kind != Kind::input || program.instructions[signs.args[0]].bits != 0)
    return std::nullopt;
  return {{number.args[0], true}};
}

}  // namespace

std::optional<ProductSum> as_product_sum(const Reduce& reduce) {
  const DType dtype = reduce.element.dtype_of(reduce.element.outputs[0]);
  if (reduce.reduction != Reduction::sum || reduce.element.outputs.size() != 1 ||
      reduce.element.may_fault() || !is_float(real_dtype(dtype))) {
    return std::nullopt;
  }
  const Program program = paired(reduce.element);
  const Instruction& last = program.instructions[program.outputs[0]];
  const bool squares = last.op == ScalarOp::square;
  if (last.kind != Instruction::Kind::apply || (last.op != ScalarOp::multiply && !squares))
    return std::nullopt;
  const std::optional<InputFactor> a = as_input_factor(program, last.args[0]);
  const std::optional<InputFactor> b = squares ? a : as_input_factor(program, last.args[1]);
  if (!a || !b || (a->is_conjugated && b->is_conjugated)) return std::nullopt;
  if (a->is_conjugated) return {{Summand::conjugate_product, {a->input, b->input}}};
  if (b->is_conjugated) return {{Summand::conjugate_product, {b->input, a->input}}};
  return {{is_complex(dtype) ? Summand::complex_product : Summand::product, {a->input, b->input}}};
}

}  // namespace nk::cpu
