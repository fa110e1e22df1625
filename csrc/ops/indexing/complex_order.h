#pragma once

#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/kinds/sort.h"
#include "ops/lowering/expression.h"

// NumPy's order of complex numbers: by real part, then by imaginary part. After all others come
// those with NaN as the imaginary part, then as the real part, and last as both.

namespace nk {

// An unsigned integer that rises with a float that is not NaN, and is the same for both zeros. It
// is never 0, nor within 2^23 of the largest.
Term rising_bits(Term x);

// `sort` and `searchsorted`, for arguments that they have checked.
std::vector<Array> sort_complex(std::string_view op, const Array& x, std::int64_t axis,
                                const Sort& how, std::int64_t count);
Array search_complex(std::string_view op, const Array& table, const Array& values, bool right);

}  // namespace nk
