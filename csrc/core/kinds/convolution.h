#pragma once

#include "core/operations/verifier.h"
#include "core/operations/windows.h"

namespace nk {

// A 2-D cross-correlation with zero padding, or one of its gradients. With x (N, C, H, W), w (K,
// C / groups, R, S) and y (N, K, P, Q), all of one float dtype and with any strides:
//   forward          y  = activation(conv(x, w) + bias)    inputs x, w and, optionally, bias (K,)
//   backward_data    dx, 0 where no window reaches         inputs dy, w
//   backward_filter  dw = alpha * gradient + beta * dw     inputs dy, x
// Scalars: alpha, beta, in the compute dtype; 1 and 0 but for backward_filter.
struct Convolution {
  static constexpr std::string_view kSavedAs = "convolution";

  enum class Pass : std::uint8_t { forward, backward_data, backward_filter };

  Pass pass;
  Window window;
  std::int64_t groups = 1;
  Precision precision = Precision::full;
  Activation activation = Activation::none;
  // False when beta is 0: the output must then not be read.
  bool accumulate = false;

  std::string name() const {
    constexpr std::array kNames{"conv2d", "conv2d_backward_data", "conv2d_backward_filter"};
    return kNames[static_cast<std::size_t>(pass)];
  }
  std::string main_operands(ConstOperands operands) const {
    return text(operands.inputs[0], " ", operands.inputs[1]);
  }
  bool reads_output() const { return accumulate; }
  double arithmetic(ConstOperands operands) const {
    const Operand& y = pass == Pass::forward ? operands.outputs[0] : operands.inputs[0];
    const Operand& w = pass == Pass::backward_filter ? operands.outputs[0] : operands.inputs[1];
    return 2.0 * y.size() * w.size() / w.shape[0];
  }

  void normalize(MutableOperands) const {}

  void verify(const Verifier& check) const {
    const bool is_forward = pass == Pass::forward;
    check.counts(2, is_forward ? 3 : 2, 2);
    check.one_float_dtype();
    check.apart(false);
    require((is_forward || activation == Activation::none) &&
                (pass == Pass::backward_filter || !accumulate),
            "its epilogue does not suit its pass");
    const Operand& output = check.outputs[0];
    const Operand& x = is_forward                    ? check.inputs[0]
                       : pass == Pass::backward_data ? output
                                                     : check.inputs[1];
    const Operand& w = pass == Pass::backward_filter ? output : check.inputs[1];
    require_shape(is_forward ? output : check.inputs[0],
                  convolved_shape("conv2d", x.shape, w.shape, x.dtype, window, groups));
    if (check.inputs.size() == 3) require_shape(check.inputs[2], {w.shape[0]});
  }

  auto fields() const { return std::tie(pass, window, groups, precision, activation, accumulate); }
  bool operator==(const Convolution&) const = default;
};

NK_SAVED_NAMES(Convolution, "pass", "window", "groups", "precision", "activation", "accumulate");
NK_SAVED_NAMES(Convolution::Pass, "forward", "backward_data", "backward_filter");

}  // namespace nk
