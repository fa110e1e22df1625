#pragma once

#include <optional>

#include "core/array.h"
#include "core/options.h"
#include "ops/value.h"

// Images are (N, C, H, W), in any memory order. A new result is channels-last if the first operand
// is.

namespace nk::nn {

struct PoolOptions {
  Pair size;
  // By default, the size.
  std::optional<Pair> stride;
  // At most half the size.
  Pair padding{0, 0};
  // Whether a last window may hang over the far edge.
  bool ceil_mode = false;
};

// The shape of the output. Refuses an impossible geometry; `op` names the operation in errors.
Dims pool2d_shape(std::string_view op, const Dims& input, DType dtype, const PoolOptions& options);

Array max_pool2d(const Array& x, const PoolOptions& options, const Out& out = {});
Array max_pool2d_backward(const Array& dy, const Array& x, const PoolOptions& options,
                          const Out& out = {});

Array avg_pool2d(const Array& x, const PoolOptions& options, bool count_include_pad = true,
                 const Out& out = {});
Array avg_pool2d_backward(const Array& dy, const Dims& input_shape, const PoolOptions& options,
                          bool count_include_pad = true, const Out& out = {});

}  // namespace nk::nn
