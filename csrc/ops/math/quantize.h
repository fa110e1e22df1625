#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// x is about (values - zero_point) * scale. The last two are 0-d, or hold one value for each index
// of `axis`.
struct Quantized {
  Array values;      // int8
  Array scale;       // float32
  Array zero_point;  // int32
  std::optional<std::int64_t> axis;
};

enum class Scheme : std::uint8_t {
  // The data's range, widened to hold 0, onto [-128, 127].
  affine,
  // The largest magnitude onto 127, clipping at -127, with zero at 0.
  symmetric,
};

struct QuantizeOptions {
  Scheme scheme = Scheme::affine;
  std::optional<std::int64_t> axis;
  // Without a scale, both are found from the data, which must be finite. That waits for a GPU.
  std::optional<Value> scale;
  std::optional<Value> zero_point;
};

// clip(round(x / scale) + zero_point), with halves to even.
Quantized quantize(const Array& x, const QuantizeOptions& options = {});
Array dequantize(const Quantized& q, DType dtype = DType::float32, const Out& out = {});

}  // namespace nk
