#include "graph/passes/row_space.h"

#include <algorithm>

#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

void broadcast_to(View& view, const Dims& shape) {
  view.shape = shape;
  view.strides.resize(shape.size(), 0);
}

void keep_axes(Node& node, const Dims& axes) {
  for_each_operand(node, [&](View& view) {
    view.shape = select(view.shape, axes);
    view.strides = select(view.strides, axes);
  });
}

// With one shape for all its operands, and no axis of extent 1.
Node squeezed(Node node) {
  if (!is_map(node)) {
    for (View& output : node.outputs) broadcast_to(output, node.inputs[0].shape);
  }
  Dims axes;
  for (std::size_t axis = 0; axis < node.outputs[0].shape.size(); ++axis) {
    if (node.outputs[0].shape[axis] > 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  keep_axes(node, axes);
  return node;
}

// For each axis of `to`, one of `from` with the same extent and stride.
std::optional<Dims> same_axes(const View& from, const View& to) {
  Dims axes;
  for (std::size_t axis = 0; axis < to.shape.size(); ++axis) {
    std::int64_t other = 0;
    while (other < std::ssize(from.shape) &&
           (from.shape[other] != to.shape[axis] || from.strides[other] != to.strides[axis] ||
            std::ranges::count(axes, other) != 0)) {
      ++other;
    }
    if (other == std::ssize(from.shape)) return std::nullopt;
    axes.push_back(other);
  }
  return axes;
}

// In row-major order, to a shape of the same size. False if strides cannot say that.
bool reshape_in_place(View& view, const Dims& shape) {
  Dims strides(shape.size(), 0);
  std::size_t source = view.shape.size();
  // What is left of a run of evenly spaced elements.
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (extent % shape[axis] != 0) {
      --source;
      if (extent == 1) stride = view.strides[source];
      if (view.strides[source] != stride * extent) return false;
      extent *= view.shape[source];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    extent /= shape[axis];
  }
  view.shape = shape;
  view.strides = strides;
  return true;
}

bool follows_grain(const View& view, const RowSpace& space) {
  const std::int64_t step =
      std::abs(view.strides[(space.interleaved ? space.kept : space.shape.size()) - 1]);
  return std::ranges::none_of(
      view.strides, [&](std::int64_t stride) { return stride != 0 && std::abs(stride) < step; });
}

}  // namespace

bool RowSpace::is_per_row(const View& view) const {
  return std::all_of(view.strides.begin() + kept, view.strides.end(),
                     [](std::int64_t stride) { return stride == 0; });
}

std::pair<RowSpace, Node> space_of(const Node& reduction) {
  Node node = squeezed(reduction);
  const View& leader = *std::ranges::max_element(node.inputs, {}, distinct_bytes);
  const std::size_t rank = leader.shape.size();
  const std::size_t kept = rank - std::ranges::count(node.outputs[0].strides, 0);
  Dims axes;
  for (const auto& [first, last] : {std::pair<std::size_t, std::size_t>(0, kept), {kept, rank}}) {
    for (const std::int64_t axis :
         memory_order(slice(leader.shape, first, last), slice(leader.strides, first, last))) {
      axes.push_back(static_cast<std::int64_t>(first) + axis);
    }
  }
  keep_axes(node, axes);
  const std::int64_t across = kept == 0 ? 0 : std::abs(leader.strides[kept - 1]);
  RowSpace space{leader.shape, kept, across != 0 && across < std::abs(leader.strides.back())};
  return {std::move(space), std::move(node)};
}

std::optional<Node> align(const Node& node, std::size_t operand, const View& target,
                          const RowSpace& space) {
  const std::int64_t size = (is_map(node) ? node.outputs : node.inputs)[0].size();
  View wanted = target;
  if (size != target.size()) {
    if (!is_map(node) || size * space.length() != target.size() || !space.is_per_row(target))
      return std::nullopt;
    wanted.shape.resize(space.kept);
    wanted.strides.resize(space.kept);
  }
  Node moved = squeezed(node);
  const std::size_t outputs = moved.outputs.size();
  const View& link = operand < outputs ? moved.outputs[operand] : moved.inputs[operand - outputs];
  bool is_aligned = true;
  if (const std::optional<Dims> axes = same_axes(link, wanted)) {
    keep_axes(moved, *axes);
  } else {
    for_each_operand(moved,
                     [&](View& view) { is_aligned &= reshape_in_place(view, wanted.shape); });
  }
  if (!is_aligned || !is_same_view(link, wanted)) return std::nullopt;

  for_each_operand(moved, [&](View& view) {
    broadcast_to(view, space.shape);
    is_aligned &= follows_grain(view, space);
  });
  const View& output = moved.outputs[0];
  const bool reduces_rows =
      space.is_per_row(output) && output.size() / space.length() == node.outputs[0].size();
  if (!is_aligned || (!is_map(node) && !reduces_rows)) return std::nullopt;
  return moved;
}

std::size_t merge_row_axes(Node& node, std::size_t kept) {
  std::vector<Operand> operands;
  for_each_operand(node, [&](const View& v) { operands.push_back({v.dtype, v.shape, v.strides}); });
  const std::vector<Operand*> all = pointers_to({operands, {}});
  merge_axes(all, kept, operands[0].shape.size(), nullptr);
  const std::size_t reduced = operands[0].shape.size() - kept;
  merge_axes(all, 0, kept, nullptr);
  auto merged = operands.begin();
  for_each_operand(node, [&](View& view) {
    view.shape = merged->shape;
    view.strides = merged++->strides;
  });
  return operands[0].shape.size() - reduced;
}

}  // namespace nk::graph
