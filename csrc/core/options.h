#pragma once

#include <array>
#include <cstdint>
#include <tuple>

// The choices that callers of products and layers make, which reach the kernels as they are.

namespace nk {

// How far float32 operands may be narrowed on CUDA. Other devices and dtypes compute in full, and
// so does `split` wherever splitting would not pay.
enum class Precision : std::uint8_t { full, tf32, split };

// relu lets NaN through.
enum class Activation : std::uint8_t { none, relu, sigmoid };

// Height, then width.
using Pair = std::array<std::int64_t, 2>;

// How a window moves over an image. Output position o, tap t reads o * stride - padding + t *
// dilation. The padded image's extents, and every value here, fit in 31 bits.
struct Window {
  Pair stride{1, 1};
  Pair padding{0, 0};
  Pair dilation{1, 1};

  auto fields() const { return std::tie(stride, padding, dilation); }
  bool operator==(const Window&) const = default;
};

}  // namespace nk
