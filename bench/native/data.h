#pragma once

#include "case.h"

namespace nk::bench {

// On the CPU. The same seed gives the same values.
Array random_array(const Input& input, std::uint64_t seed);

// `x` is row-major, on any device.
Values values_of(const Array& x);

}  // namespace nk::bench
