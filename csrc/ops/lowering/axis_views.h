#pragma once

#include <optional>
#include <string_view>

#include "core/array.h"

// Views that operations take of their own operands.

namespace nk {

// Refuses a `vector` that is not one value for each index of `axis` in `shape`, and gives a view of
// it that broadcasts to that shape.
Array along_axis(std::string_view op, std::string_view name, const Array& vector, const Dims& shape,
                 std::size_t axis);

// Unchecked: the listed axes alone, in that order, at index 0 of the others.
Array select_axes(const Array& x, const Dims& axes);
// Unchecked: `count` elements along `axis`, from `start` and `step` apart.
Array slice_axis(const Array& x, std::size_t axis, std::int64_t start, std::int64_t count,
                 std::int64_t step = 1);
// Unchecked: the same elements in row-major order as `shape`, if strides can say that.
std::optional<Array> reshaped_view(const Array& x, const Dims& shape);

}  // namespace nk
