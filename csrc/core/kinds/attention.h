#pragma once

#include "core/operations/verifier.h"
#include "core/options.h"

namespace nk {

// y = softmax(masked(scale * q @ k^T)) @ v, or its gradients. The operands share the batch axes, of
// which there is at least one, and have three more. The G heads of a group share their keys:
//   q, dq   (batch..., G, L, D)      k, dk        (batch..., 1, S, D)
//   y, dy   (batch..., G, L, E)      v, dv        (batch..., 1, S, E)
//   masks   (batch..., G, L, S)      statistics   (batch..., G, L, 2)
//
//   forward    outputs y and, optionally, statistics     inputs q, k, v, masks
//   backward   outputs dq, dk, dv                        inputs q, k, v, y, dy, statistics, masks
//
// The masks are at most one of any float dtype, which is added, and then at most one of bools,
// which hides the scores where it is false. A row's two statistics add up to the logarithm of its
// sum of exponentials. The first may be huge, as under a mask of -1e9, and is subtracted first.
// They are in the compute dtype, and all else has one float dtype.
//
// A row whose scores are all hidden or -inf gives 0, and has finite statistics. A back end need not
// read the keys and values that such scores belong to. Scalars: scale, in the compute dtype.
struct Attention {
  static constexpr std::string_view kSavedAs = "attention";

  enum class Pass : std::uint8_t { forward, backward };
  // Which corner of the scores the diagonal starts from. Those to the right of it are hidden.
  enum class Causal : std::uint8_t { none, top_left, bottom_right };

  Pass pass = Pass::forward;
  Causal causal = Causal::none;
  Precision precision = Precision::full;
  // Whether it stands for the formula as NumPy would compute it, and so is forward and not causal.
  // A hidden score is then a second scalar, a row of -inf gives NaN, and so does 0 * inf.
  bool is_literal = false;

  struct Extents {
    std::int64_t batch;
    std::int64_t group;
    std::int64_t queries;
    std::int64_t keys;
    // D and E.
    std::int64_t key_width;
    std::int64_t value_width;
  };
  static Extents extents(const Operand& q, const Operand& v);

  std::size_t first_mask() const { return pass == Pass::forward ? 3 : 6; }
  // Query i sees no key past i + diagonal.
  std::int64_t diagonal(const Extents& extents) const {
    if (causal == Causal::none) return extents.keys;
    return causal == Causal::top_left ? 0 : extents.keys - extents.queries;
  }
  // Appends a mask of this dtype, which is the program's `input`, to the steps that give a score.
  ValueId masked(Program& program, ValueId score, std::size_t input, DType dtype) const;

  std::string name() const { return pass == Pass::forward ? "attention" : "attention_backward"; }
  std::string main_operands(ConstOperands operands) const {
    return text(operands.inputs[0], " ", operands.inputs[1]);
  }
  double arithmetic(ConstOperands operands) const;

  void normalize(MutableOperands operands) const { merge_leading_axes(operands, 3); }
  void verify(const Verifier& check) const;

  auto fields() const { return std::tie(pass, causal, precision, is_literal); }
  bool operator==(const Attention&) const = default;
};

NK_SAVED_NAMES(Attention, "pass", "causal", "precision", "literal");
NK_SAVED_NAMES(Attention::Pass, "forward", "backward");
NK_SAVED_NAMES(Attention::Causal, "none", "top_left", "bottom_right");

}  // namespace nk
