#include "graph/passes/reindex.h"

#include <algorithm>

namespace nk::graph {
namespace {

constexpr std::int64_t kNoAxis = -1;

// For each axis of `to`, the axis of `from` that steps through the same elements.
std::optional<Dims> matching_axes(const View& from, const View& to) {
  Dims axes(to.shape.size(), kNoAxis);
  for (std::size_t axis = 0; axis < to.shape.size(); ++axis) {
    if (to.shape[axis] == 1) continue;
    for (std::size_t other = 0; other < from.shape.size(); ++other) {
      if (from.shape[other] == to.shape[axis] && from.strides[other] == to.strides[axis]) {
        axes[axis] = static_cast<std::int64_t>(other);
      }
    }
    if (axes[axis] == kNoAxis || to.strides[axis] == 0 || std::ranges::count(axes, axes[axis]) > 1)
      return std::nullopt;
  }
  return axes;
}

bool has_strides(const View& view, const Dims& strides) {
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != strides[axis]) return false;
  }
  return true;
}

bool is_dense(const View& view) { return array_of(view, kCpu, {}).is_dense(); }

bool uses_index(const Node& map) {
  return std::ranges::any_of(
      std::get<Map>(map.kind).program.instructions,
      [](const Instruction& i) { return i.kind == Instruction::Kind::index; });
}

}  // namespace

std::optional<Node> reindex(const Node& map, const View& from, const View& to) {
  if (is_same_view(from, to)) return map;
  if (from.block != to.block || from.offset != to.offset || from.dtype != to.dtype ||
      from.size() != to.size() || uses_index(map)) {
    return std::nullopt;
  }
  const std::optional<Dims> axes = matching_axes(from, to);
  if (!axes && !(is_dense(from) && is_dense(to))) return std::nullopt;

  Node moved = map;
  for (std::vector<View>* views : {&moved.outputs, &moved.inputs}) {
    for (View& view : *views) {
      Dims strides(to.shape.size(), 0);
      if (axes) {
        for (std::size_t axis = 0; axis < strides.size(); ++axis) {
          if ((*axes)[axis] != kNoAxis) strides[axis] = view.strides[(*axes)[axis]];
        }
      } else if (has_strides(view, from.strides)) {
        strides = to.strides;
      } else if (!has_strides(view, Dims(view.shape.size(), 0))) {
        return std::nullopt;
      }
      view.shape = to.shape;
      view.strides = strides;
    }
  }
  return moved;
}

}  // namespace nk::graph
