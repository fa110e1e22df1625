#include "ops/arrays/views.h"

#include <algorithm>

#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/axis_views.h"
#include "ops/lowering/shapes.h"

namespace nk {
namespace {

Dims resolve_unknown_extent(const Array& x, const Dims& requested) {
  Dims shape = requested;
  auto* unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  if (contains(shape, -1)) fail<ValueError>("reshape: shape ", requested, " has more than one -1");
  check_shape("reshape", shape, x.dtype());
  const std::int64_t known = element_count(shape);
  if (unknown != shape.end() && known > 0) *unknown = x.size() / known;
  if (element_count(shape) != x.size() || (unknown != shape.end() && known == 0)) {
    fail<ValueError>("reshape: the ", x.size(), " elements of shape ", x.shape(),
                     " do not fit shape ", requested);
  }
  return shape;
}

}  // namespace

std::optional<Array> reshaped_view(const Array& x, const Dims& shape) {
  if (x.size() == 0) return x.view(shape, contiguous_strides(shape));
  // From the fastest axis on, deal the new axes out of runs of evenly spaced elements.
  Dims strides(shape.size(), 0);
  std::size_t unread = x.ndim();
  std::int64_t run = 1;
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      const std::int64_t extent = x.shape()[--unread];
      if (extent == 1) continue;
      if (run == 1) step = x.strides()[unread];
      if (x.strides()[unread] != run * step) return std::nullopt;
      run *= extent;
    }
    strides[axis] = step;
    step *= shape[axis];
    run /= shape[axis];
  }
  return x.view(shape, strides);
}

namespace {

Array view_or_copy(const Array& x, const Dims& shape, std::optional<bool> copy) {
  if (copy != true) {
    if (std::optional<Array> view = reshaped_view(x, shape)) return *std::move(view);
  }
  if (copy == false) {
    fail<ValueError>("reshape: shape ", x.shape(), " with element strides ", x.strides(),
                     " has no view of shape ", shape, ", and copy=False");
  }
  return nk::copy(x, Order::row_major).view(shape, contiguous_strides(shape));
}

}  // namespace

Array reshape(const Array& x, Dims shape, std::optional<bool> copy) {
  shape = resolve_unknown_extent(x, shape);
  Array result = view_or_copy(x, shape, copy);
  graph::Recorder* recorder = x.is_traced() && copy != true ? graph::Recorder::active() : nullptr;
  return recorder != nullptr ? recorder->tag_reshape(x, result) : result;
}

Array along_axis(std::string_view op, std::string_view name, const Array& vector, const Dims& shape,
                 std::size_t axis) {
  if (vector.shape() != Dims{shape[axis]}) {
    fail<ValueError>(op, ": ", name, " has shape ", vector.shape(), ", but axis ", axis,
                     " of shape ", shape, " needs ", Dims{shape[axis]});
  }
  return expand_dims(vector, other_axes({static_cast<std::int64_t>(axis)}, shape.size()));
}

Array select_axes(const Array& x, const Dims& axes) {
  return x.view(select(x.shape(), axes), select(x.strides(), axes));
}

Array slice_axis(const Array& x, std::size_t axis, std::int64_t start, std::int64_t count,
                 std::int64_t step) {
  Dims shape = x.shape();
  Dims strides = x.strides();
  shape[axis] = count;
  // The step of a single element may be anything, and overflow.
  if (count > 1) strides[axis] *= step;
  return x.view(shape, strides, count == 0 ? 0 : start * x.strides()[axis]);
}

Array permute_dims(const Array& x, const Axes& axes) {
  Dims order = resolve_axes("permute_dims", axes, x.ndim());
  if (!axes) std::ranges::reverse(order);
  if (order.size() != x.ndim()) {
    fail<ValueError>("permute_dims: axes ", order, " must name each axis of shape ", x.shape());
  }
  return select_axes(x, order);
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) {
    fail<ValueError>("matrix_transpose: needs at least 2 dimensions, not shape ", x.shape());
  }
  Dims order = all_axes(x.ndim());
  std::swap(order[x.ndim() - 2], order[x.ndim() - 1]);
  return select_axes(x, order);
}

Array expand_dims(const Array& x, const Dims& axes) {
  Dims added = resolve_axes("expand_dims", axes, x.ndim() + axes.size());
  std::ranges::sort(added);
  Dims shape = x.shape();
  Dims strides = x.strides();
  for (const std::int64_t axis : added) {
    shape.insert_at(axis, 1);
    strides.insert_at(axis, 0);
  }
  check_shape("expand_dims", shape, x.dtype());
  return x.view(shape, strides);
}

Array squeeze(const Array& x, const Axes& axes) {
  Dims dropped;
  for (const std::int64_t axis : resolve_axes("squeeze", axes, x.ndim())) {
    if (x.shape()[axis] == 1) {
      dropped.push_back(axis);
    } else if (axes) {
      fail<ValueError>("squeeze: axis ", axis, " of shape ", x.shape(), " does not have extent 1");
    }
  }
  return select_axes(x, other_axes(dropped, x.ndim()));
}

Array flip(const Array& x, const Axes& axes) {
  Array flipped = x;
  for (const std::int64_t axis : resolve_axes("flip", axes, x.ndim())) {
    flipped = slice_axis(flipped, axis, x.shape()[axis] - 1, x.shape()[axis], -1);
  }
  return flipped;
}

Array broadcast_to(const Array& x, const Dims& shape) {
  check_shape("broadcast_to", shape, x.dtype());
  if (!can_broadcast(x.shape(), shape)) {
    fail<ValueError>("broadcast_to: shape ", x.shape(), " cannot be broadcast to ", shape);
  }
  return x.view(shape, broadcast_strides(x, shape)).read_only();
}

}  // namespace nk
