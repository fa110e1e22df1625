#pragma once

#include <string_view>

#include "core/array.h"
#include "core/options.h"
#include "ops/value.h"

namespace nk {

// Blends a @ b into a complex target that overlaps neither. All three are matrices or batches of
// them, with shapes that have been checked.
void multiply_complex(std::string_view op, const Array& a, const Array& b, const Array& target,
                      Precision precision, const Blend& blend);

// sum(conj(a) * b) along the last axis, with broadcasting in the others.
Array conjugated_dot(std::string_view op, const Array& a, const Array& b, const Out& out = {});

}  // namespace nk
