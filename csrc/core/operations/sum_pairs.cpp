#include "core/operations/sum_pairs.h"

namespace nk {

Reduce with_real_terms(Reduce reduce) {
  Program& element = reduce.element;
  const ValueId term = element.outputs[0];
  if (!is_complex(element.dtype_of(term))) return reduce;
  const DType part = real_dtype(element.dtype_of(term));
  element.outputs = {element.real(term), element.imag(term)};
  element.drop_unused();

  Program finish;
  const ValueId first = finish.input(0, part);
  const ValueId total = finish.complex(first, finish.input(1, part));
  SmallVector<ValueId, 12> moved;
  for (Instruction step : reduce.finish.instructions) {
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = moved[step.args[i]];
    switch (step.kind) {
      case Instruction::Kind::input: moved.push_back(total); break;
      case Instruction::Kind::real: moved.push_back(finish.real(step.args[0])); break;
      case Instruction::Kind::imag: moved.push_back(finish.imag(step.args[0])); break;
      default:
        moved.push_back(static_cast<ValueId>(finish.instructions.size()));
        finish.instructions.push_back(step);
    }
  }
  finish.outputs.push_back(moved[reduce.finish.outputs[0]]);
  finish.drop_unused();
  reduce.finish = std::move(finish);
  return reduce;
}

}  // namespace nk
