#pragma once

#include <optional>

#include "core/operations/operation.h"

namespace nk::cpu {

// If the reduction only finds the extreme of stored bools or narrow integers, an equal one that
// compares them in their own width, of which a vector holds more.
std::optional<Reduce> in_own_width(const Reduce& reduce, const Operation& operation);

}  // namespace nk::cpu
