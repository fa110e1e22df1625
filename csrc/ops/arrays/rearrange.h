#pragma once

#include <span>
#include <vector>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// Moves the elements `shifts` places on along `axes`, and those that leave one end enter at the
// other. A list of one entry is repeated to match the other. Without axes, in row-major order.
Array roll(const Array& x, const Dims& shifts, const Axes& axes = {}, const Out& out = {});

// Views of equal parts along an axis.
std::vector<Array> split(const Array& x, std::int64_t sections, std::int64_t axis = 0);
// Views between these positions, which count as the bounds of a Python slice do.
std::vector<Array> split_at(const Array& x, std::span<const std::int64_t> positions,
                            std::int64_t axis = 0);

// Each matrix with zeros above, or below, its diagonal `k`. A vector stands for equal rows.
Array tril(const Array& x, std::int64_t k = 0, const Out& out = {});
Array triu(const Array& x, std::int64_t k = 0, const Out& out = {});

}  // namespace nk
