#pragma once

#include <string_view>

#include "core/array.h"
#include "core/check_shape.h"
#include "ops/value.h"

// Checks on shapes and axes. `op` names the operation in an error.

namespace nk {

void check_rank(std::string_view op, std::string_view name, const Array& x, std::size_t rank);
void check_same_shape(std::string_view op, const Array& a, const Array& b);
void check_same_device(std::string_view op, Device a, Device b);

// These give axes counted from 0, and refuse a repeated one.
std::size_t resolve_axis(std::string_view op, std::int64_t axis, std::size_t rank);
Dims resolve_axes(std::string_view op, const Axes& axes, std::size_t rank);

// 0, 1, ..., rank - 1
Dims all_axes(std::size_t rank);
// The axes below `rank` that are not in `axes`.
Dims other_axes(const Dims& axes, std::size_t rank);
bool contains(const Dims& dims, std::int64_t value);
Dims joined(Dims first, const Dims& second);
// `dims` with `middle` at `place`, instead of the `replaced` entries from there.
Dims spliced(const Dims& dims, std::size_t place, const Dims& middle, std::size_t replaced = 0);

Dims broadcast_shapes(std::string_view op, const Dims& a, const Dims& b);
bool can_broadcast(const Dims& from, const Dims& to);
// The strides that show `x` as `shape`, to which it can be broadcast.
Dims broadcast_strides(const Array& x, const Dims& shape);

}  // namespace nk
