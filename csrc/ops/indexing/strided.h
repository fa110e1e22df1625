#pragma once

#include <vector>

#include "core/array.h"

namespace nk {

// A view whose axis i steps along each axis j of `x` by `steps[i][j]` places, from the element at
// `start`. Diagonals and sliding windows are such views. It is refused if it leaves `x`.
Array affine_view(const Array& x, const Dims& shape, const std::vector<Dims>& steps,
                  const Dims& start);

// The same bytes as another dtype. Where the sizes differ, the last axis makes up for it.
Array view_as(const Array& x, DType dtype);

}  // namespace nk
