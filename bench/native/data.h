#pragma once

#include "case.h"

namespace nk::bench {

// Row-major, on the CPU. The same seed gives the same values.
Array random_array(const Input& input, std::uint64_t seed);

// `x` may be on any device.
Values values_of(const Array& x);

}  // namespace nk::bench
