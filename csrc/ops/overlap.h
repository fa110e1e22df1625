#pragma once

#include "core/array.h"

namespace nk {

// Whether the spans of memory that two arrays reach intersect. Interleaved views count too.
bool may_overlap(const Array& a, const Array& b);

// Whether each index names the same element in both.
bool is_same_view(const Array& a, const Array& b);

// Whether two indices name one element. Exact.
bool overlaps_itself(const Array& x);

}  // namespace nk
