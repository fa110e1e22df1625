#include "core/kinds/attention.h"

#include <algorithm>
#include <limits>

#include "core/dtype_visit.h"

namespace nk {

Attention::Extents Attention::extents(const Operand& q, const Operand& v) {
  const std::size_t group = q.shape.size() - 3;
  return {.batch = element_count(slice(q.shape, 0, group)),
          .group = q.shape[group],
          .queries = q.shape[group + 1],
          .keys = v.shape[group + 1],
          .key_width = q.shape.back(),
          .value_width = v.shape.back()};
}

ValueId Attention::masked(Program& program, ValueId score, std::size_t input, DType dtype) const {
  const DType real = program.dtype_of(score);
  const ValueId mask = program.input(input, dtype);
  if (dtype != DType::bool_) return program.apply(ScalarOp::add, score, program.cast(mask, real));
  const ScalarBits lowest = float_bits(real, -std::numeric_limits<double>::infinity());
  return program.select(mask, score,
                        is_literal ? program.scalar(1, real) : program.constant(lowest, real));
}

double Attention::arithmetic(ConstOperands operands) const {
  const Extents n = extents(operands.inputs[0], operands.inputs[2]);
  const auto rows = static_cast<double>(n.batch * n.group);
  const auto queries = static_cast<double>(n.queries);
  const auto keys = static_cast<double>(n.keys);
  // Those that the middle query sees.
  const double seen = std::clamp(static_cast<double>(diagonal(n)) + (queries + 1) / 2, 1.0, keys);
  const std::int64_t terms =
      pass == Pass::forward ? n.key_width + n.value_width : 3 * n.key_width + 2 * n.value_width;
  return 2 * rows * queries * seen * static_cast<double>(terms);
}

void Attention::verify(const Verifier& check) const {
  const bool is_forward = pass == Pass::forward;
  const std::size_t forward_outputs = check.outputs.size() == 2 ? 2 : 1;
  check.counts(first_mask(), first_mask() + 2, is_literal ? 2 : 1,
               is_forward ? forward_outputs : 3);
  check.apart(false);
  require(!is_literal || (is_forward && causal == Causal::none),
          "only a forward pass that is not causal can be literal");
  const Operand& q = check.inputs[0];
  const Operand& v = check.inputs[2];
  require(is_float(q.dtype), "it needs floats");
  require(q.shape.size() >= 3 && v.shape.size() == q.shape.size(), "it needs groups of matrices");

  const Extents n = extents(q, v);
  const auto expect = [&](const Operand& x, DType dtype, const Dims& last_axes) {
    Dims shape = slice(q.shape, 0, q.shape.size() - 3);
    shape.append(last_axes.begin(), last_axes.end());
    require_shape(x, shape);
    require(x.dtype == dtype, "it mixes ", dtype, " and ", x.dtype);
  };
  const auto expect_qkv = [&](const std::vector<Operand>& operands) {
    expect(operands[0], q.dtype, {n.group, n.queries, n.key_width});
    expect(operands[1], q.dtype, {1, n.keys, n.key_width});
    expect(operands[2], q.dtype, {1, n.keys, n.value_width});
  };
  const Dims results{n.group, n.queries, n.value_width};
  const Dims statistics{n.group, n.queries, 2};
  expect_qkv(check.inputs);
  if (is_forward) {
    expect(check.outputs[0], q.dtype, results);
    if (check.outputs.size() == 2) expect(check.outputs[1], compute_dtype(q.dtype), statistics);
  } else {
    expect_qkv(check.outputs);
    expect(check.inputs[3], q.dtype, results);
    expect(check.inputs[4], q.dtype, results);
    expect(check.inputs[5], compute_dtype(q.dtype), statistics);
  }

  auto masks = std::span(check.inputs).subspan(first_mask());
  for (const Operand& mask : masks) expect(mask, mask.dtype, {n.group, n.queries, n.keys});
  if (!masks.empty() && is_float(masks[0].dtype)) masks = masks.subspan(1);
  require(masks.empty() || (masks.size() == 1 && masks[0].dtype == DType::bool_),
          "its masks must be one of floats, one of bools, or both in that order");
}

}  // namespace nk
