#include "ops/arrays/pad.h"

#include <algorithm>

#include "core/support/error.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/views.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/expression.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

// Fills the last `width` places along an axis of `line`, which starts with the array's own
// elements.
void extend(const Array& line, std::size_t axis, std::int64_t width, PadMode mode) {
  const std::int64_t end = line.shape()[axis];
  const std::int64_t extent = end - width;
  std::int64_t filled = extent;
  const auto append = [&](std::int64_t count, std::int64_t from, std::int64_t step) {
    assign(slice_axis(line, axis, filled, count), slice_axis(line, axis, from, count, step), "pad");
    filled += count;
  };
  if (mode == PadMode::edge || extent == 1) return append(width, filled - 1, 0);
  if (mode == PadMode::reflect) append(std::min(width, extent - 1), filled - 2, -1);
  // From here on the line repeats, so each copy can double it.
  const std::int64_t period = mode == PadMode::reflect ? 2 * (extent - 1) : extent;
  while (filled < end) {
    const std::int64_t distance = filled / period * period;
    append(std::min(end - filled, distance), filled - distance, 1);
  }
}

void check_value(const Value& value, DType dtype) {
  if (value.array() != nullptr) return check_rank("pad", "a constant", *value.array(), 0);
  // Refuses an integer out of range before anything is written.
  Expression("pad").load(value, dtype);
}

void fill(const Array& target, const Array& x, std::span<const Padding> paddings, PadMode mode) {
  // The target, less the margins of the axes from `first` on.
  const auto inside = [&](std::size_t first) {
    Array region = target;
    for (std::size_t axis = first; axis < x.ndim(); ++axis) {
      region = slice_axis(region, axis, paddings[axis].widths[0], x.shape()[axis]);
    }
    return region;
  };
  assign(inside(0), x, "pad");
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    const Array region = inside(axis + 1);
    const std::int64_t extent = x.shape()[axis];
    const auto& [widths, values] = paddings[axis];
    for (const std::size_t side : {0, 1}) {
      const std::int64_t width = widths[side];
      if (width == 0) continue;
      if (mode == PadMode::constant) {
        const std::int64_t start = side == 0 ? 0 : widths[0] + extent;
        assign(slice_axis(region, axis, start, width), values[side], "pad");
        continue;
      }
      // The margin before the elements is the one after them, read backward.
      const Array line = side == 0
                             ? slice_axis(region, axis, width + extent - 1, width + extent, -1)
                             : slice_axis(region, axis, widths[0], extent + width);
      extend(line, axis, width, mode);
    }
  }
}

}  // namespace

Array pad(const Array& x, std::span<const Padding> paddings, PadMode mode, const Out& out) {
  if (paddings.size() != x.ndim()) {
    fail<ValueError>("pad: ", paddings.size(), " pairs of widths do not match shape ", x.shape());
  }
  Result result{"pad", x.device(), x.dtype(), x.shape(), x.memory_order()};
  Reads reads{{&x}};
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    for (const std::int64_t width : paddings[axis].widths) {
      if (width < 0) fail<ValueError>("pad: the width ", width, " is negative");
      if (width > 0 && x.shape()[axis] == 0 && mode != PadMode::constant) {
        fail<ValueError>("pad: axis ", axis, " of shape ", x.shape(),
                         " is empty, so only a constant can extend it");
      }
      if (__builtin_add_overflow(result.shape[axis], width, &result.shape[axis])) {
        fail<ValueError>("pad: the result is too large: over 2^63 elements");
      }
    }
    if (mode != PadMode::constant) continue;
    for (const Value& value : paddings[axis].values) {
      check_value(value, x.dtype());
      if (value.array() != nullptr) reads.arrays.push_back(value.array());
    }
  }
  return deliver(result, reads, out, [&](const Array& target) {
    if (target.size() > 0) fill(target, x, paddings, mode);
  });
}

}  // namespace nk
