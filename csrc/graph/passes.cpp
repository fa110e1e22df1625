#include "graph/passes.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include "core/hash.h"

namespace nk::graph {
namespace {

// A fill of more bytes than this is cheaper to fuse into its reader than to keep and read.
constexpr std::int64_t kLargestHoistedFill = 1 << 16;

// Whether the node alone makes all that is ever in its one output's block.
bool defines_block(const Node& node, const std::vector<int>& writers,
                   const std::vector<bool>& escapes) {
  const BlockId block = node.outputs[0].block;
  return node.outputs.size() == 1 && writers[block] == 1 && !escapes[block] && !accumulates(node);
}

}  // namespace

void drop_dead_nodes(Graph& graph) {
  std::vector<bool> is_needed = graph.escaping_blocks();
  std::vector<Node> live;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const View& v) { return is_needed[v.block]; }))
      continue;
    for (const View& input : node->inputs) is_needed[input.block] = true;
    live.push_back(std::move(*node));
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
}

void drop_repeated_nodes(Graph& graph) {
  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  std::vector<BlockId> replacement(graph.blocks.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  std::vector<std::int64_t> writes_so_far(graph.blocks.size());

  // A node without its output's block, and with the versions of its inputs.
  struct Work {
    Node node;
    std::vector<std::int64_t> versions;

    auto fields() const { return std::tie(node, versions); }
    bool operator==(const Work&) const = default;
  };
  std::unordered_map<Work, BlockId, Hash> done;
  std::vector<Node> kept;
  for (Node& node : graph.nodes) {
    for (View& input : node.inputs) input.block = replacement[input.block];
    if (defines_block(node, writers, escapes)) {
      const BlockId block = node.outputs[0].block;
      Work work{node, {graph.blocks[block].bytes}};
      work.node.outputs[0].block = 0;
      for (const View& input : node.inputs) work.versions.push_back(writes_so_far[input.block]);
      replacement[block] = done.try_emplace(std::move(work), block).first->second;
      if (replacement[block] != block) continue;
    }
    for (const View& output : node.outputs) ++writes_so_far[output.block];
    kept.push_back(std::move(node));
  }
  graph.nodes = std::move(kept);
}

void hoist_constants(Plan& plan) {
  Graph& graph = plan.graph;
  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  std::vector<Node> remaining;
  for (Node& node : graph.nodes) {
    bool is_constant = defines_block(node, writers, escapes) &&
                       std::ranges::all_of(node.scalars, &ScalarSource::is_constant);
    std::int64_t allowance = kLargestHoistedFill;
    for (const View& input : node.inputs) {
      is_constant = is_constant && graph.blocks[input.block].role == Block::Role::constant;
      // Twice, for a cast to a wider dtype.
      allowance += 2 * graph.blocks[input.block].bytes;
    }
    Block& block = graph.blocks[node.outputs[0].block];
    is_constant =
        is_constant && (block.bytes <= allowance || !std::holds_alternative<Map>(node.kind));
    if (is_constant) block.role = Block::Role::constant;
    (is_constant ? plan.setup : remaining).push_back(std::move(node));
  }
  graph.nodes = std::move(remaining);
}

Plan optimize(Graph graph, std::size_t most_operands, DeviceKind device) {
  Plan plan{std::move(graph)};
  const char* setting = std::getenv("NUMKERN_GRAPH_PASSES");
  if (setting != nullptr && std::string_view(setting) == "0") return plan;
  drop_dead_nodes(plan.graph);
  drop_repeated_nodes(plan.graph);
  hoist_constants(plan);
  fuse_epilogues(plan);
  fuse_maps(plan.graph, most_operands);
  drop_dead_nodes(plan.graph);
  if (device == DeviceKind::cpu) put_channels_last(plan.graph);
  pair_sums(plan.graph, most_operands);
  return plan;
}

}  // namespace nk::graph
