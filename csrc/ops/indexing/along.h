#pragma once

#include <cstdint>

#include "core/array.h"

namespace nk {

// NumPy's take_along_axis: the arrays have one rank, and broadcast in the other axes.
Array take_along(const Array& x, const Array& indices, std::int64_t axis);

// The indices as int32 or int64. One outside [0, extent) is a ValueError, which a kernel raises, so
// that nothing waits for their values.
Array checked_indices(const Array& indices, std::int64_t extent);

}  // namespace nk
