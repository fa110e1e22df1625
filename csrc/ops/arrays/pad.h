#pragma once

#include <array>
#include <span>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

// reflect mirrors about the edge element, without repeating it.
enum class PadMode : std::uint8_t { constant, edge, reflect, wrap };

// What goes before and after the elements along one axis.
struct Padding {
  std::array<std::int64_t, 2> widths;
  // Scalars or 0-d arrays, for PadMode::constant. A later axis's fill the corners.
  std::array<Value, 2> values{0, 0};
};

// One Padding for each axis. A width may exceed the array's extent.
Array pad(const Array& x, std::span<const Padding> paddings, PadMode mode = PadMode::constant,
          const Out& out = {});

}  // namespace nk
