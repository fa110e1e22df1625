#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

enum class Order : std::uint8_t { keep, row_major, column_major };

Array copy(const Array& x, Order order = Order::keep, const Out& out = {});
// Always a new array. A float cast to an integer truncates and saturates, and NaN gives 0.
Array astype(const Array& x, DType dtype, const Out& out = {});
// `x` itself if it has that dtype.
Array as_dtype(const Array& x, DType dtype);
// `x` itself if it is there. Keeps the memory order.
Array to_device(const Array& x, Device device);

// target[...] = value, with broadcasting and any cast. `op` names the operation in errors.
void assign(const Array& target, const Value& value, std::string_view op = "assign");
// target[mask] = value. The mask has the leading axes of the target, and the value the others.
void assign_where(const Array& target, const Array& mask, const Value& value);

// Without an axis, these work on the flattened arrays.
Array concat(std::span<const Array> arrays, std::optional<std::int64_t> axis = 0,
             const Out& out = {});
Array take(const Array& x, const Array& indices, std::optional<std::int64_t> axis = {},
           const Out& out = {});

// x[i, labels[i, ...], ...] for each row i. A label outside axis 1 is a ValueError.
Array take_labelled(const Array& x, const Array& labels);

Array stack(std::span<const Array> arrays, std::int64_t axis = 0, const Out& out = {});

}  // namespace nk
