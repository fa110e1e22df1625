#pragma once

#include <optional>

#include "backends/gpu/plan.h"

namespace nk::gpu {

// The parameters of a product's int8 b, which stands for (level - zero) * scale. Each has its
// shape, (1, k, n).
struct Quantization {
  // If the operand at `b` is int8, takes the last two, which leaves those of a plain product.
  static std::optional<Quantization> take_from(Views& operands, std::size_t b) {
    if (operands[b].dtype != DType::int8) return std::nullopt;
    Quantization taken{operands[operands.size() - 2], operands.back()};
    operands.erase(operands.end() - 2, operands.end());
    return taken;
  }

  // Whether they vary along k, and so not along n.
  bool per_depth() const { return scale.strides[1] != 0 || zero.strides[1] != 0; }

  View scale;
  View zero;
};

}  // namespace nk::gpu
