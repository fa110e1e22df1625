#pragma once

#include "core/operations/verifier.h"
#include "core/operations/windows.h"

namespace nk {

// 2-D pooling or its gradient, as PyTorch's. With x (N, C, H, W) and y (N, C, P, Q), of one float
// dtype and with any strides: forward gives y from x; backward gives dx from dy and, for max, x.
// The dilation is 1. Each window holds at least one element of x, and the last may reach past the
// padding.
struct Pooling {
  static constexpr std::string_view kSavedAs = "pooling";

  enum class Mode : std::uint8_t {
    // NaN goes through. The gradient goes to the window's last NaN, else to the first of its ties.
    max,
    // Divides by the number of the window's places that lie in x or its padding.
    average_with_padding,
    // Divides by the number that lie in x.
    average,
  };

  Mode mode;
  bool backward = false;
  Pair size;
  Window window;

  std::string name() const {
    return text(mode == Mode::max ? "max" : "avg", "_pool2d", backward ? "_backward" : "");
  }
  std::string main_operands(ConstOperands operands) const { return to_text(operands.inputs[0]); }
  double arithmetic(ConstOperands operands) const {
    return 8.0 * operands.outputs[0].size() * size[0] * size[1];
  }

  void normalize(MutableOperands) const {}

  void verify(const Verifier& check) const {
    const std::size_t inputs = backward && mode == Mode::max ? 2 : 1;
    check.counts(inputs, inputs, 0);
    check.one_float_dtype();
    check.apart(false);
    require(window.dilation == Pair{1, 1}, "pooling has no dilation");
    const Operand& x = backward ? check.outputs[0] : check.inputs[0];
    const Operand& y = backward ? check.inputs[0] : check.outputs[0];
    if (inputs == 2) require_shape(check.inputs[1], x.shape);
    const auto pooled = [&](bool ceil_mode) {
      return pooled_shape("pool2d", x.shape, x.dtype, size, window, ceil_mode);
    };
    if (y.shape != pooled(true)) require_shape(y, pooled(false));
  }

  auto fields() const { return std::tie(mode, backward, size, window); }
  bool operator==(const Pooling&) const = default;
};

NK_SAVED_NAMES(Pooling, "mode", "backward", "size", "window");
NK_SAVED_NAMES(Pooling::Mode, "max", "average_with_padding", "average");

}  // namespace nk
