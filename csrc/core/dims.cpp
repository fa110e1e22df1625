#include "core/dims.h"

#include <cstdlib>

namespace nk {

Dims contiguous_strides(const Dims& shape) {
  Dims strides(shape.size(), 0);
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = step;
    step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Dims memory_order(const Dims& shape, const Dims& strides) {
  const auto is_ordered = [&](std::size_t axis) { return shape[axis] > 1 && strides[axis] != 0; };
  Dims order;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    order.push_back(static_cast<std::int64_t>(axis));
    if (!is_ordered(axis)) continue;
    // An insertion sort that steps over the places of the axes that stay.
    std::size_t place = axis;
    for (std::size_t earlier = axis; earlier-- > 0;) {
      if (!is_ordered(earlier)) continue;
      if (std::abs(strides[order[earlier]]) >= std::abs(strides[axis])) break;
      std::swap(order[earlier], order[place]);
      place = earlier;
    }
  }
  return order;
}

Dims dense_strides(const Dims& shape, const Dims& order) {
  Dims strides(shape.size(), 0);
  std::int64_t step = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    strides[order[place]] = step;
    step *= std::max<std::int64_t>(shape[order[place]], 1);
  }
  return strides;
}

Dims select(const Dims& values, const Dims& axes) {
  Dims selected;
  for (const std::int64_t axis : axes) selected.push_back(values[axis]);
  return selected;
}

Reach reach(const Dims& shape, const Dims& strides) {
  Reach result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? result.lowest : result.highest) += (shape[axis] - 1) * strides[axis];
  }
  return result;
}

std::string to_text(const Dims& dims) {
  std::string tuple = "(";
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (i > 0) tuple += ", ";
    tuple += std::to_string(dims[i]);
  }
  return tuple + (dims.size() == 1 ? ",)" : ")");
}

}  // namespace nk
