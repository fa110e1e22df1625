#include <algorithm>
#include <optional>

#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_space.h"

namespace nk::graph {
namespace {

// How many nodes after a map its result may be written back, which keeps long traces linear.
constexpr std::size_t kLookAheadForUpdate = 16;
// An input is copied only if the map reads each of its elements at least this often.
constexpr std::int64_t kLeastReuse = 8;

// From this size on, a pass over the temporary costs more than two small kernels.
std::int64_t least_updated_size(DeviceKind device) {
  return device == DeviceKind::cpu ? 1 << 12 : 1 << 19;
}

bool clashes(const View& input, const View& written) {
  return may_overlap(input, written) && !is_same_view(input, written);
}

// Follows the result of a map through later maps, and gives the first of their outputs that keeps
// them from fusing with it.
std::optional<View> clashing_update(const std::vector<Node>& nodes, std::size_t position) {
  const Node& map = nodes[position];
  SmallVector<BlockId, kLookAheadForUpdate> results{map.outputs[0].block};
  const auto is_result = [&](const View& v) { return std::ranges::count(results, v.block) != 0; };
  const std::size_t end = std::min(nodes.size(), position + kLookAheadForUpdate);
  for (std::size_t i = position + 1; i < end; ++i) {
    if (std::ranges::none_of(nodes[i].inputs, is_result)) continue;
    const View& output = nodes[i].outputs[0];
    if (!is_movable_map(nodes[i]) || output.size() != map.outputs[0].size()) break;
    if (std::ranges::any_of(map.inputs, [&](const View& v) { return clashes(v, output); }))
      return output;
    results.push_back(output.block);
  }
  return std::nullopt;
}

// Points a broadcast view at new memory, and gives the copy that fills that.
Node take_snapshot(Graph& graph, View& view) {
  View source = view;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] == 0) source.shape[axis] = 1;
  }
  View target{graph.add_temporary(bytes_of(source)), 0, view.dtype, source.shape,
              dense_strides(source.shape, memory_order(source.shape, source.strides))};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (source.shape[axis] == 1) target.strides[axis] = 0;
  }
  view = {target.block, 0, view.dtype, view.shape, target.strides};
  return {Map{cast_program(view.dtype, view.dtype)}, {target}, {source}};
}

}  // namespace

void snapshot_broadcasts(Graph& graph, DeviceKind device) {
  std::vector<Node>& nodes = graph.nodes;
  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  // Each with the position of the node that it precedes.
  std::vector<std::pair<std::size_t, Node>> copies;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Node& map = nodes[i];
    const auto is_broadcast = [](const View& v) {
      return distinct_bytes(v) * kLeastReuse <= bytes_of(v);
    };
    if (map.outputs[0].size() < least_updated_size(device) || !is_movable_map(map) ||
        !defines_block(map, writers, escapes) || std::ranges::none_of(map.inputs, is_broadcast)) {
      continue;
    }
    const std::optional<View> update = clashing_update(nodes, i);
    const auto can_be_freed = [&](const View& v) {
      return !clashes(v, *update) || is_broadcast(v);
    };
    if (!update || !std::ranges::all_of(map.inputs, can_be_freed)) continue;
    for (View& input : map.inputs) {
      if (clashes(input, *update)) copies.emplace_back(i, take_snapshot(graph, input));
    }
  }
  if (copies.empty()) return;
  auto copy = copies.begin();
  std::size_t position = 0;
  for (Node& node : std::exchange(nodes, {})) {
    for (; copy != copies.end() && copy->first == position; ++copy)
      nodes.push_back(std::move(copy->second));
    nodes.push_back(std::move(node));
    ++position;
  }
}

}  // namespace nk::graph
