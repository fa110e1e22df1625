#pragma once

#include <string>
#include <string_view>

#include "backends/wgpu/api/adapters.h"

namespace nk::wgpu {

// The library is every declaration in kernels_wgsl/scalar/ and kernels_wgsl/library/.
bool library_defines(std::string_view name);

// A whole module: `main`, and those declarations of `source` and of the library that it names,
// directly or not. Throws UnsupportedError if they use a type that is not among the features.
std::string link(std::string_view source, const Features& features);

// The same source, with float32 and its functions wherever it computes in float64.
std::string narrow_float64(std::string_view source);

}  // namespace nk::wgpu
