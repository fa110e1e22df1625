#pragma once

#include <optional>

#include "backends/gpu/view.h"

namespace nk::gpu {

// A convolution's operands, or their gradients, by their names in the forward pass.
struct ConvolutionOperands {
  const View& x;
  const View& w;
  const View& y;
};

inline ConvolutionOperands name_operands(Convolution::Pass pass, const Views& operands) {
  using Pass = Convolution::Pass;
  if (pass == Pass::forward) return {operands[1], operands[2], operands[0]};
  if (pass == Pass::backward_data) return {operands[0], operands[2], operands[1]};
  return {operands[2], operands[0], operands[1]};
}

// A convolution's bias, if it has one, repeated to the output's shape.
inline std::optional<View> broadcast_bias(const Views& operands) {
  if (operands.size() <= 3) return std::nullopt;
  return reshaped(operands[3], operands[0].shape, {0, operands[3].strides[0], 0, 0});
}

}  // namespace nk::gpu
