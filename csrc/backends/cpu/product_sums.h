#pragma once

#include <array>
#include <optional>

#include "backends/cpu/reducer.h"

namespace nk::cpu {

// A sum of the products of two inputs, which a reducer can take straight from memory.
struct ProductSum {
  Summand summand;
  std::array<int, 2> inputs;
};

std::optional<ProductSum> as_product_sum(const Reduce& reduce);

}  // namespace nk::cpu
