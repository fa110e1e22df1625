#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"
#include "core/options.h"
#include "ops/value.h"

namespace nk::nn {

// The gradient at a layer's output, with what is needed to carry it back through the activation.
struct Gradient {
  Array dy;
  Activation activation = Activation::none;
  // The layer's output, which an activation needs.
  std::optional<Array> y;

  // Internal from here on.

  // Refuses a missing or mismatched `y`.
  void check(std::string_view op) const;
  // The gradient before the activation.
  Array before_activation(std::string_view op) const;
  // That gradient, summed over every axis but one.
  Array sum_to_axis(std::string_view op, std::size_t axis, const Blend& blend,
                    const Out& out) const;
};

}  // namespace nk::nn
