#pragma once

#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// One extent may be -1. By default it copies only where no view exists.
Array reshape(const Array& x, Dims shape, std::optional<bool> copy = {});
// Without axes, reverses them.
Array permute_dims(const Array& x, const Axes& axes = {});
Array matrix_transpose(const Array& x);
// `axes` are places in the result.
Array expand_dims(const Array& x, const Dims& axes);
// Without axes, drops all of extent 1.
Array squeeze(const Array& x, const Axes& axes = {});
Array flip(const Array& x, const Axes& axes = {});
// Read-only.
Array broadcast_to(const Array& x, const Dims& shape);

}  // namespace nk
