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
//
// In a float product with a batch of one, b may be int8 instead. It stands for (b - zero) * scale,
// and those two, in b's shape, are the last inputs. They vary along at most one axis, the same for
// both, and have the compute dtype, except that `zero` may be int32.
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

  void verify(const Verifier& check) const;

  auto fields() const { return std::tie(precision, activation, accumulate); }
  bool operator==(const Gemm&) const = default;
};

NK_SAVED_NAMES(Gemm, "precision", "activation", "accumulate");

}  // namespace nk
