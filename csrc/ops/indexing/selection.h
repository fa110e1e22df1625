#pragma once

#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/kinds/scatter.h"
#include "ops/value.h"

namespace nk {

// Integers as the int32 or int64 that kernels take.
Array as_indices(std::string_view op, const Array& indices);

// The elements of an array that integer arrays choose, as in NumPy's `x[:, rows, columns]`.
struct Selection {
  Array x;
  // One array for each of these ascending axes of `x`. They broadcast together.
  // For `scatter` alone, one array may count row-major through all those axes.
  Dims axes;
  std::vector<Array> indices;
  // How many of the other axes come before those of the indices, in what is read or assigned.
  std::size_t place = 0;
  // Whether it is known that no element is chosen twice.
  bool distinct = false;
};

Array gather(const Selection& selection);

// Assigns a value, which is broadcast and cast, or combines it with what is there, as `ufunc.at`
// does. An index out of range is an IndexError, which on the CPU leaves the array as it was.
void scatter(const Selection& selection, const Value& value,
             Scatter::Combine combine = Scatter::Combine::assign);

}  // namespace nk
