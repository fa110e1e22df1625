#pragma once

#include "graph/packing.h"

// Copies within one device between blocks, which are uint8 arrays.

namespace nk {

Array new_block(std::int64_t bytes, Device device);
// The views have one shape and dtype. Elements that they repeat get equal values.
void copy_view(const Array& target, const graph::View& to, const Array& source,
               const graph::View& from);
// A new block with the pieces of this one.
Array pack(const Array& block, const graph::Packing& packing);

}  // namespace nk
