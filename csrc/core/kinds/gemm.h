#pragma once

#include <algorithm>
#include <utility>

#include "core/operations/verifier.h"
#include "core/options.h"

namespace nk {

// output = alpha * activation(a @ b + bias) + beta * output.
// Output (batch..., m, n); inputs a (batch..., m, k), b (batch..., k, n) and, optionally, a bias of
// the output's shape, as a rule with stride 0 along all axes but one. There is at least one batch
// axis. All have one dtype: a float, or int32 or int64, which wrap and take no bias or activation.
// Scalars: alpha, beta, in the compute dtype.
struct Gemm {
  static constexpr std::string_view kSavedAs = "gemm";

  Precision precision = Precision::full;
  Activation activation = Activation::none;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  std::string name() const { return "gemm"; }
  std::string main_operands(ConstOperands operands) const {
    return text(operands.inputs[0], " ", operands.inputs[1]);
  }
  bool reads_output() const { return accumulate; }
  double arithmetic(ConstOperands operands) const {
    return 2.0 * operands.outputs[0].size() * operands.inputs[0].shape.back();
  }

  void normalize(MutableOperands operands) const {
    merge_leading_axes(operands, 2);
    fold_batch_into_rows(operands);
    merge_leading_axes(operands, 2);
  }

  // Matrices stacked evenly against one `b` are one taller product.
  static void fold_batch_into_rows(MutableOperands operands) {
    Operand& b = operands.inputs[1];
    const std::size_t batch = b.shape.size() - 3;
    const std::size_t rows = batch + 1;
    if (b.strides[batch] != 0) return;
    std::vector<Operand*> stacked = pointers_to(operands);
    std::erase(stacked, &b);
    const auto is_even = [&](const Operand* x) {
      return x->shape[rows] == 1 || x->strides[batch] == x->shape[rows] * x->strides[rows];
    };
    if (!std::ranges::all_of(stacked, is_even)) return;
    for (Operand* x : stacked) {
      if (x->shape[rows] == 1) x->strides[rows] = x->strides[batch];
      x->shape[rows] *= std::exchange(x->shape[batch], 1);
    }
    b.shape[batch] = 1;
  }

  void verify(const Verifier& check) const {
    check.counts(2, 3, 2);
    const DType dtype = check.one_dtype();
    const bool is_plain = check.inputs.size() == 2 && activation == Activation::none;
    require(is_float(dtype) || (is_plain && (dtype == DType::int32 || dtype == DType::int64)),
            "it cannot multiply ", dtype);
    const Dims& shape = check.outputs[0].shape;
    require(shape.size() >= 2 && !check.inputs[0].shape.empty(), "it needs matrices");
    Dims a = shape;
    Dims b = shape;
    a.back() = b[b.size() - 2] = check.inputs[0].shape.back();
    require_shape(check.inputs[0], a);
    require_shape(check.inputs[1], b);
    if (check.inputs.size() == 3) require_shape(check.inputs[2], shape);
    check.apart(false);
  }

  auto fields() const { return std::tie(precision, activation, accumulate); }
  bool operator==(const Gemm&) const = default;
};

NK_SAVED_NAMES(Gemm, "precision", "activation", "accumulate");

}  // namespace nk
