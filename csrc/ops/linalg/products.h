#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"
#include "core/options.h"
#include "ops/value.h"

namespace nk {

// NumPy's rules for vectors and batches. A new result is row-major.
Array matmul(const Array& a, const Array& b, Precision precision = Precision::full,
             const Out& out = {});

struct ProductOptions {
  Precision precision = Precision::full;
  // For floats. The bias has the result's dtype and broadcasts to it.
  std::optional<Array> bias;
  Activation activation = Activation::none;
  Blend blend;
  Out out;
};

// out = alpha * activation(a @ b + bias) + beta * out. `op` names the operation in errors.
Array product(std::string_view op, const Array& a, const Array& b, const ProductOptions& options);

}  // namespace nk
