#pragma once

#include "backends/gpu/view.h"

namespace nk::gpu {

// A thread of an indirect map takes at most this many neighbours in a row, since each has its own
// copy of the choice among the pieces.
inline constexpr std::int64_t kMostIndirectLanes = 4;

// The operands, each with the outputs' shape. A piece goes on past its box, where it must not be
// read, and a table is the element that index 0 picks.
Views with_output_shape(const IndirectMap& map, const Views& operands);

// Strides with which an element's offset is its index along `axis`.
Dims counting_strides(std::size_t rank, std::size_t axis);

}  // namespace nk::gpu
