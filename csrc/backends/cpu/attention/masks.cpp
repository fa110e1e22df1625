#include "backends/cpu/attention/masks.h"

namespace nk::cpu {

MaskPlan::MaskPlan(const Operation& operation, std::int64_t step, std::int64_t most_keys) {
  const auto& attention = std::get<Attention>(operation.kind);
  const Attention::Extents extents = Attention::extents(operation.inputs[0], operation.inputs[2]);
  queries = extents.queries;
  diagonal = attention.diagonal(extents);
  first_input = attention.first_mask();
  arrays.assign(operation.inputs.begin() + first_input, operation.inputs.end());
  if (arrays.empty()) return;

  const DType real = compute_dtype(operation.inputs[0].dtype);
  std::vector layouts(2, TileLayout{real, step, 1});
  Program steps;
  ValueId score = steps.input(0, real);
  for (const Operand& array : arrays) {
    score = attention.masked(steps, score, layouts.size() - 1, array.dtype);
    layouts.push_back(matrix_layout(array));
  }
  steps.outputs.push_back(score);
  program = TileProgram(steps, layouts, std::min(kStripQueries, queries), most_keys);
}

}  // namespace nk::cpu
