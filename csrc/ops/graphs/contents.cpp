#include "ops/graphs/contents.h"

#include <algorithm>
#include <unordered_set>

#include "core/support/error.h"
#include "core/support/hash.h"
#include "graph/format/verify.h"
#include "ops/arrays/copies.h"
#include "ops/arrays/creation.h"
#include "ops/graphs/block_copies.h"

namespace nk {
namespace {

using graph::Block;

bool writes_captures(const graph::Graph& graph) {
  if (graph.contents.empty()) return false;
  const std::vector<int> writers = graph.writer_counts();
  return std::ranges::any_of(graph.contents,
                             [&](const auto& entry) { return writers[entry.first] > 0; });
}

// Without the axes that only repeat elements.
graph::View without_repeats(graph::View view) {
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return view;
}

// Code may read what `empty` gave it, as assignment through a mask does. With that memory cleared,
// a file that reads an unwritten block can only be damaged.
void clear_unwritten_blocks(graph::Graph& graph) {
  Program zero;
  zero.outputs.push_back(zero.cast(zero.scalar(0, DType::uint32), DType::uint8));
  std::vector<graph::Node> fills;
  for (const graph::BlockId block : blocks_read_unwritten(graph)) {
    const graph::View bytes{block, 0, DType::uint8, {graph.blocks[block].bytes}, {1}};
    fills.push_back({Map{zero}, {bytes}, {}, {graph::ScalarSource{}}});
  }
  graph.nodes.insert(graph.nodes.begin(), fills.begin(), fills.end());
}

void freeze_contents(graph::Graph& graph, Device device, Constants& constants) {
  const graph::Recorder::Pause pause;
  auto views = footprints(graph.nodes, [&](graph::BlockId block) {
    return graph.blocks[block].role == Block::Role::captured;
  });
  graph::Packings packings;
  for (auto& [block, contents] : graph.contents) {
    auto [values, packing] = constants.freeze(contents, views[block], device);
    graph.blocks[block].role = Block::Role::constant;
    contents = std::move(values);
    if (packing) packings.emplace(block, *std::move(packing));
  }
  use_packed(packings, graph.blocks, graph.nodes);
}

}  // namespace

graph::Graph finish_trace(graph::Recorder& recorder, std::span<const Array> results, bool freeze,
                          const std::shared_ptr<Constants>& constants) {
  std::vector<Array> fresh;
  std::unordered_set<void*> taken;
  for (const Array& result : results) {
    const bool is_fresh =
        recorder.fills_temporary(result) && taken.insert(result.buffer().handle).second;
    fresh.push_back(is_fresh ? result : copy(result));
  }
  graph::Graph graph = recorder.finish(fresh);
  clear_unwritten_blocks(graph);
  if (!freeze) return graph;
  if (writes_captures(graph)) {
    fail<ValueError>(
        "compile: freeze=True declares the closed-over arrays constant, but the function writes to "
        "one");
  }
  freeze_contents(graph, recorder.device(),
                  *(constants ? constants : std::make_shared<Constants>()));
  return graph;
}

void pack_for_saving(graph::Graph& graph) {
  if (graph.contents.empty()) return;
  const auto is_candidate = [&](graph::BlockId id) {
    const auto [role, bytes] = graph.blocks[id];
    return (role == Block::Role::captured || role == Block::Role::constant) &&
           graph::is_large_enough_to_pack(bytes);
  };
  auto views = footprints(graph.nodes, is_candidate);
  graph::Packings packings;
  for (const auto& [block, contents] : graph.contents) {
    if (auto packing = graph::Packing::of(views[block], graph.blocks[block].bytes)) {
      graph.pieces.emplace(block, packing->pieces());
      packings.emplace(block, *std::move(packing));
    }
  }
  use_packed(packings, graph.blocks, graph.nodes);
}

bool changes_closed_over_state(const graph::Graph& graph) {
  return !graph.streams.empty() || writes_captures(graph);
}

Array read_contents(const graph::Graph& graph, graph::BlockId block) {
  const graph::Recorder::Pause pause;
  const Array& contents = graph.contents.at(block);
  const auto pieces = graph.pieces.find(block);
  const Array all = to_device(
      pieces == graph.pieces.end() ? contents : pack(contents, graph::Packing(pieces->second)),
      kCpu);
  Array used = zeros(all.shape(), DType::uint8);
  std::unordered_set<graph::View, Hash> copied;
  for (const graph::Node& node : graph.nodes) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].block != block) continue;
      const graph::View view = without_repeats(footprint(node, i));
      if (copied.insert(view).second) copy_view(used, view, all, view);
    }
  }
  return used;
}

}  // namespace nk
