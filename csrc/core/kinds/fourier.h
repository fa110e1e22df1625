#pragma once

#include "core/operations/verifier.h"

namespace nk {

// The discrete Fourier transform over the last `axes` axes, each of length 2 or more:
//   output[k] = factor * sum over j of input[j] * exp(-2 pi i j k / n), or +2 pi for an inverse.
// The operands have one precision, single or double, and share at least one other axis; those are
// ordered and merged as a map's. If both are complex, the output may be exactly the same elements
// as the input. The order of the arithmetic depends on the layout alone.
struct Fourier {
  static constexpr std::string_view kSavedAs = "fourier";

  // A real operand's last axis has n elements, and the other operand's the first n / 2 + 1. From
  // such a half, the other axes are transformed first; along the last, the imaginary parts at 0 and
  // (if n is even) at n / 2 are then ignored.
  enum class Form : std::uint8_t { forward, inverse, from_real, to_real };
  // What the sums are divided by: nothing, the root of the product of the lengths, or that product.
  enum class Divisor : std::uint8_t { one, root, count };

  Form form = Form::forward;
  Divisor divisor = Divisor::one;
  std::int64_t axes = 1;

  bool is_inverse() const { return form == Form::inverse || form == Form::to_real; }
  static bool is_real(Form form) { return form == Form::from_real || form == Form::to_real; }
  bool is_real() const { return is_real(form); }
  // Each transformed axis's n.
  Dims lengths(const Operand& output, const Operand& input) const;
  double factor(const Dims& lengths) const;

  std::string name() const;
  double arithmetic(ConstOperands operands) const;

  void normalize(MutableOperands operands) const {
    merge_leading_axes(operands, static_cast<std::size_t>(axes));
  }
  void verify(const Verifier& check) const;

  auto fields() const { return std::tie(form, divisor, axes); }
  bool operator==(const Fourier&) const = default;
};

NK_SAVED_NAMES(Fourier, "form", "divisor", "axes");
NK_SAVED_NAMES(Fourier::Form, "forward", "inverse", "from_real", "to_real");
NK_SAVED_NAMES(Fourier::Divisor, "one", "root", "count");

}  // namespace nk
