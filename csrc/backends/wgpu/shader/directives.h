#pragma once

#include <string>
#include <string_view>

namespace nk::wgpu {

// Drops comments, and expands what WGSL has no words for. Each N is a number in digits.
//   $for name in N { body }         body N times over, with $name as 0, 1, ...; opens no scope
//   $if N { body } $else { body }   the first body unless N is 0; the second is optional
// Kernels unroll with $for because an array stays in registers only if its indices are constant.
std::string expand_directives(std::string_view source);

}  // namespace nk::wgpu
