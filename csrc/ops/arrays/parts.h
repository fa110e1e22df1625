#pragma once

#include "core/array.h"

// Real views of a complex array.
namespace nk {

Array real_part(const Array& x);
Array imag_part(const Array& x);
// Both parts, along a new last axis.
Array as_real(const Array& x);

}  // namespace nk
