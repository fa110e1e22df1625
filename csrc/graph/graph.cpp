#include "graph/graph.h"

#include <algorithm>

namespace nk::graph {
namespace {

bool touches(const Node& node, const View& written) {
  const Span span = span_of(written);
  const auto meets = [&](const View& v) {
    return v.block == written.block && span_of(v).meets(span);
  };
  if (std::ranges::any_of(node.inputs, meets) || std::ranges::any_of(node.outputs, meets))
    return true;
  const std::optional<IndexedAxis> axis = indexed_axis(node.kind);
  return axis && meets(footprint(node, axis->input));
}

}  // namespace

BlockId Graph::add_temporary(std::int64_t bytes) {
  blocks.push_back({Block::Role::temporary, bytes});
  return static_cast<BlockId>(blocks.size() - 1);
}

std::vector<bool> Graph::escaping_blocks() const {
  std::vector<bool> escapes;
  escapes.reserve(blocks.size());
  for (const Block& block : blocks) escapes.push_back(block.role != Block::Role::temporary);
  for (const View& result : results) escapes[result.block] = true;
  for (const Check& check : checks) escapes[check.verdict.block] = true;
  return escapes;
}

std::vector<int> Graph::writer_counts() const {
  std::vector<int> counts(blocks.size());
  for (const Node& node : nodes) {
    for (const View& output : node.outputs) ++counts[output.block];
  }
  return counts;
}

Array array_of(const View& view, Device device, Buffer start, std::shared_ptr<void> owner) {
  return {device,
          view.dtype,
          view.shape,
          view.strides,
          {start.handle, start.offset + view.offset},
          std::move(owner)};
}

View footprint(const Node& node, std::size_t i) {
  View view = node.inputs[i];
  if (const std::optional<IndexedAxis> axis = indexed_axis(node.kind); axis && axis->input == i) {
    view.shape.push_back(axis->extent);
    view.strides.push_back(axis->stride);
  }
  return view;
}

Span span_of(const View& view) {
  const std::int64_t item = itemsize(view.dtype);
  Span span{view.offset, view.offset + item};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] == 0) return {view.offset, view.offset};
    const std::int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * item;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

bool may_overlap(const View& a, const View& b) {
  return a.block == b.block && span_of(a).meets(span_of(b));
}

bool conflict(const Node& a, const Node& b) {
  return std::ranges::any_of(a.outputs, [&](const View& v) { return touches(b, v); }) ||
         std::ranges::any_of(b.outputs, [&](const View& v) { return touches(a, v); });
}

}  // namespace nk::graph
