#pragma once

#include <cstdint>
#include <vector>

#include "core/array.h"

namespace nk {

// A shape that depends on values takes two steps. The caller reads this 0-d integer, the number of
// true elements of a bool array, and passes it on as `count`.
Array count_true(const Array& mask);

// x[mask], for a mask of the same shape.
Array compress(const Array& x, const Array& mask, std::int64_t count);
// The row-major positions of the true elements, as int64.
Array true_positions(const Array& mask, std::int64_t count);
// Their indices, in one array for each axis.
std::vector<Array> true_indices(const Array& mask, std::int64_t count);

}  // namespace nk
