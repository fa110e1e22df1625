#pragma once

#include "core/kinds/gemm.h"

namespace nk {

// outputs = tail(a @ b, the other inputs), element by element. Only an optimised plan holds one,
// never a file. Inputs: a and b, as a float Gemm's; any number of real arrays with the outputs'
// shape; and, for an int8 b, which only GPUs take, its scale and zero point. Input 0 of the tail is
// the sum, in the compute dtype, and input i is operand i + 1. An output may be exactly the same
// elements as any input of the tail.
struct FusedGemm {
  static constexpr std::string_view kSavedAs = "fused_gemm";

  Program tail;

  std::string name() const { return tail.label("gemm"); }
  std::string main_operands(ConstOperands operands) const { return Gemm().main_operands(operands); }
  double arithmetic(ConstOperands operands) const {
    return Gemm().arithmetic(operands) + operands.outputs[0].size() * tail.arithmetic();
  }

  void normalize(MutableOperands operands) const { Gemm().normalize(operands); }
  void verify(const Verifier&) const { require(false, "it cannot be saved"); }

  auto fields() const { return std::tie(tail); }
  bool operator==(const FusedGemm&) const = default;
};

NK_SAVED_NAMES(FusedGemm, "tail");

}  // namespace nk
