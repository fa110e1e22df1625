#include "graph/subview.h"

#include <algorithm>
#include <cstdlib>

namespace nk::graph {
namespace {

// A view in terms of the indices of its base.
struct Indexing {
  Dims first;
  // For each axis of the view.
  SmallVector<Dims, 4> steps;
};

// The index of the element that lies `distance` elements above the lowest.
std::optional<Dims> index_at(std::int64_t distance, const View& base, const Dims& order) {
  if (distance < 0) return std::nullopt;
  Dims index(base.shape.size(), 0);
  for (const std::int64_t axis : order) {
    if (base.shape[axis] == 1) continue;
    const std::int64_t stride = base.strides[axis];
    const std::int64_t count = distance / std::abs(stride);
    if (count >= base.shape[axis]) return std::nullopt;
    distance -= count * std::abs(stride);
    index[axis] = stride > 0 ? count : base.shape[axis] - 1 - count;
  }
  return distance == 0 ? std::optional(index) : std::nullopt;
}

std::optional<Indexing> indexing_of(const View& view, const View& base) {
  const std::int64_t item = itemsize(base.dtype);
  const std::int64_t bytes = view.offset - span_of(base).begin;
  if (itemsize(view.dtype) != item || bytes % item != 0) return std::nullopt;
  const Dims order = memory_order(base.shape, base.strides);
  const std::optional<Dims> first = index_at(bytes / item, base, order);
  if (!first) return std::nullopt;

  Indexing indexing{*first};
  Dims lowest = *first;
  Dims highest = *first;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::optional<Dims> step =
        view.shape[axis] > 1 ? index_at(bytes / item + view.strides[axis], base, order) : first;
    if (!step) return std::nullopt;
    for (std::size_t i = 0; i < step->size(); ++i) {
      const std::int64_t change = (*step)[i] -= (*first)[i];
      (change < 0 ? lowest : highest)[i] += change * (view.shape[axis] - 1);
      if (lowest[i] < 0 || highest[i] >= base.shape[i]) return std::nullopt;
    }
    indexing.steps.push_back(*std::move(step));
  }
  return indexing;
}

}  // namespace

View simplified(const View& view) {
  View simple{view.block, span_of(view).begin, view.dtype};
  for (const std::int64_t axis : memory_order(view.shape, view.strides)) {
    const std::int64_t extent = view.shape[axis];
    const std::int64_t stride = std::abs(view.strides[axis]);
    if (extent == 1 || stride == 0) continue;
    if (!simple.shape.empty() && simple.strides.back() == extent * stride) {
      simple.shape.back() *= extent;
      simple.strides.back() = stride;
    } else {
      simple.shape.push_back(extent);
      simple.strides.push_back(stride);
    }
  }
  return simple;
}

std::optional<View> relocate(const View& view, const View& base, const View& target) {
  const std::optional<Indexing> indexing = indexing_of(view, base);
  if (!indexing) return std::nullopt;
  const auto distance = [&](const Dims& index) {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < index.size(); ++i) sum += index[i] * target.strides[i];
    return sum;
  };
  View moved{target.block, target.offset + distance(indexing->first) * itemsize(view.dtype),
             view.dtype, view.shape};
  for (const Dims& step : indexing->steps) moved.strides.push_back(distance(step));
  return moved;
}

bool is_slice_of(const View& view, const View& base) {
  const std::optional<Indexing> indexing = indexing_of(view, base);
  return indexing && std::ranges::all_of(indexing->steps, [](const Dims& step) {
           return std::ranges::count(step, 0) + 1 >= std::ssize(step);
         });
}

}  // namespace nk::graph
