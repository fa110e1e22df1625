#pragma once

#include <cstddef>
#include <optional>

#include "core/operations/operation.h"

namespace nk {

// The axis along which each 4 / random.words neighbours draw from one Philox block, if there is
// one.
std::optional<std::size_t> block_sharing_axis(const Random& random, const Dims& shape);

}  // namespace nk
