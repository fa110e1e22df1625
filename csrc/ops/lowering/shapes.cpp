#include "ops/lowering/shapes.h"

#include <algorithm>

#include "core/support/error.h"

namespace nk {

void check_rank(std::string_view op, std::string_view name, const Array& x, std::size_t rank) {
  if (x.ndim() != rank) {
    fail<ValueError>(op, ": ", name, " must be ", rank, "-dimensional, but has shape ", x.shape());
  }
}

void check_same_shape(std::string_view op, const Array& a, const Array& b) {
  if (a.shape() != b.shape()) {
    fail<ValueError>(op, ": shapes ", a.shape(), " and ", b.shape(), " must be equal");
  }
}

void check_same_device(std::string_view op, Device a, Device b) {
  if (a != b) {
    fail<ValueError>(op, ": arrays are on ", a, " and ", b,
                     ", but must share a device; move one with to_device() or asarray()");
  }
}

std::size_t resolve_axis(std::string_view op, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail<AxisError>(op, ": axis ", axis, " is out of range for ", rank, " dimensions");
  }
  return axis < 0 ? axis + count : axis;
}

Dims resolve_axes(std::string_view op, const Axes& axes, std::size_t rank) {
  if (!axes) return all_axes(rank);
  Dims resolved;
  for (const std::int64_t given : *axes) {
    const auto axis = static_cast<std::int64_t>(resolve_axis(op, given, rank));
    if (contains(resolved, axis)) fail<ValueError>(op, ": axes ", *axes, " repeat axis ", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Dims all_axes(std::size_t rank) { return other_axes({}, rank); }

Dims other_axes(const Dims& axes, std::size_t rank) {
  Dims others;
  for (std::int64_t axis = 0; axis < static_cast<std::int64_t>(rank); ++axis) {
    if (!contains(axes, axis)) others.push_back(axis);
  }
  return others;
}

bool contains(const Dims& dims, std::int64_t value) {
  return std::ranges::find(dims, value) != dims.end();
}

Dims joined(Dims first, const Dims& second) {
  first.append(second.begin(), second.end());
  return first;
}

Dims spliced(const Dims& dims, std::size_t place, const Dims& middle, std::size_t replaced) {
  return joined(joined(slice(dims, 0, place), middle), slice(dims, place + replaced, dims.size()));
}

Dims broadcast_shapes(std::string_view op, const Dims& a, const Dims& b) {
  Dims shape = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  std::int64_t* extent = shape.end() - shorter.size();
  for (const std::int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      fail<ValueError>(op, ": shapes ", a, " and ", b,
                       " cannot be broadcast: from the last axis on, extents must be equal or 1");
    }
    ++extent;
  }
  return shape;
}

bool can_broadcast(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t have, std::int64_t want) { return have == 1 || have == want; });
}

Dims broadcast_strides(const Array& x, const Dims& shape) {
  Dims strides(shape.size() - x.ndim(), 0);
  for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
    strides.push_back(x.shape()[axis] == 1 ? 0 : x.strides()[axis]);
  }
  return strides;
}

}  // namespace nk
