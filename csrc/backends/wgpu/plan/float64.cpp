#include "backends/wgpu/plan/float64.h"

#include <algorithm>

namespace nk::wgpu {
namespace {

bool has_float64_parts(DType dtype) { return real_dtype(dtype) == DType::float64; }

bool applies_to_float64(const Program& program) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& step) {
    return step.kind == Instruction::Kind::apply &&
           program.dtype_of(step.args[0]) == DType::float64;
  });
}

struct ComputesInFloat64 {
  const Operation& operation;

  bool on_its_operands() const {
    return has_float64_parts(operation.outputs[0].dtype) ||
           (!operation.inputs.empty() && has_float64_parts(operation.inputs[0].dtype));
  }

  bool operator()(const Gather&) const { return false; }
  bool operator()(const Compact&) const { return false; }
  bool operator()(const Sort&) const { return false; }
  bool operator()(const Search&) const { return false; }
  bool operator()(const Scatter& scatter) const {
    return scatter.combine != Scatter::Combine::assign && on_its_operands();
  }
  bool operator()(const Map& map) const { return applies_to_float64(map.program); }
  bool operator()(const IndirectMap& map) const { return applies_to_float64(map.program); }
  bool operator()(const Random& random) const { return applies_to_float64(random.program); }
  bool operator()(const Reduce& reduce) const {
    const auto is_wide = [&](ValueId x) { return has_float64_parts(reduce.element.dtype_of(x)); };
    return std::ranges::any_of(reduce.element.outputs, is_wide) ||
           applies_to_float64(reduce.element) || applies_to_float64(reduce.finish);
  }
  bool operator()(const Rows& rows) const {
    const auto is_wide = [&](const Rows::Fold& fold) {
      return has_float64_parts(rows.program.dtype_of(fold.term));
    };
    return std::ranges::any_of(rows.folds, is_wide) || applies_to_float64(rows.program);
  }
  bool operator()(const FusedGemm& fused) const {
    return has_float64_parts(operation.inputs[0].dtype) || applies_to_float64(fused.tail);
  }
  // The host takes the larger matrices.
  bool operator()(const Factorization& how) const {
    return how.is_small(operation.inputs[0]) && on_its_operands();
  }
  template <class Kind>
  bool operator()(const Kind&) const {
    return on_its_operands();
  }
};

}  // namespace

bool computes_in_float64(const Operation& operation) {
  return std::visit(ComputesInFloat64{operation}, operation.kind);
}

}  // namespace nk::wgpu
