#include <algorithm>
#include <numeric>

#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"

namespace nk::graph {
namespace {

// Whether an output of the node may be the same elements as input `i`.
bool may_replace(const Node& node, std::size_t i) {
  if (std::holds_alternative<FusedGemm>(node.kind))
    return i >= 2 && (node.inputs[1].dtype != DType::int8 || i + 2 < node.inputs.size());
  if (std::holds_alternative<Rows>(node.kind)) return node.inputs[i].strides.back() != 0;
  if (const auto* map = std::get_if<IndirectMap>(&node.kind))
    return map->sources[i].role == IndirectMap::Source::Role::piece;
  return std::holds_alternative<Map>(node.kind) ||
         (std::holds_alternative<Softmax>(node.kind) && !reads_output(node.kind));
}

// Whether the node reads the block only at the index that it writes in `output`.
bool reads_in_step(const Node& node, BlockId block, const View& output) {
  View twin = output;
  twin.block = block;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].block == block &&
        !(may_replace(node, i) && is_same_view(node.inputs[i], twin)))
      return false;
  }
  return std::ranges::count(node.outputs, block, &View::block) == 0;
}

}  // namespace

void reuse_dying_inputs(Graph& graph, const Setting& setting) {
  const std::vector<BlockUse> uses = block_uses(graph);
  // Whether the block is new at this node, which fills it.
  const auto is_fresh = [&](const View& output, std::size_t position) {
    const Block& block = graph.blocks[output.block];
    // A result's address changes from call to call, which would keep more kernels out of a CUDA
    // graph. Of a live call's argument blocks, only those that it makes have a size.
    const bool is_ours =
        !uses[output.block].escapes || setting.is_live ||
        (block.role == Block::Role::temporary && setting.device != DeviceKind::cuda);
    return is_ours && uses[output.block].first == position && bytes_of(output) == block.bytes &&
           std::ranges::count(graph.nodes[position].inputs, output.block, &View::block) == 0;
  };

  std::vector<BlockId> names(graph.blocks.size());
  std::iota(names.begin(), names.end(), 0);
  bool has_changed = false;
  // Backward, so that a chain of blocks takes the name of its last.
  for (std::size_t position = graph.nodes.size(); position-- > 0;) {
    const Node& node = graph.nodes[position];
    for (const View& output : node.outputs) {
      if (!is_fresh(output, position)) continue;
      const auto dying = std::ranges::find_if(node.inputs, [&](const View& input) {
        const BlockId block = input.block;
        return !uses[block].escapes && uses[block].last == position && names[block] == block &&
               graph.blocks[block].bytes == bytes_of(output) && reads_in_step(node, block, output);
      });
      if (dying == node.inputs.end()) continue;
      names[dying->block] = names[output.block];
      has_changed = true;
    }
  }
  if (!has_changed) return;
  for (Node& node : graph.nodes)
    for_each_operand(node, [&](View& view) { view.block = names[view.block]; });
  // A copy may now be onto itself.
  drop_dead_nodes(graph);
}

}  // namespace nk::graph
