#include <limits>

#include "graph/passes/passes.h"

namespace nk::graph {

std::size_t renumber_blocks(Plan& plan) {
  constexpr BlockId kUnused = std::numeric_limits<BlockId>::max();
  Graph& graph = plan.graph;
  std::vector<BlockId> numbers(graph.blocks.size(), kUnused);
  std::vector<Block> blocks;
  const auto add = [&](BlockId block) {
    if (numbers[block] == kUnused) {
      numbers[block] = static_cast<BlockId>(blocks.size());
      blocks.push_back(graph.blocks[block]);
    }
    return numbers[block];
  };
  const auto renumber = [&](View& view) { view.block = add(view.block); };

  std::ranges::for_each(graph.arguments, renumber);
  for (const Node& node : graph.nodes) {
    for_each_operand(node, [&](const View& view) {
      if (graph.blocks[view.block].role != Block::Role::temporary) add(view.block);
    });
  }
  std::ranges::for_each(graph.results, renumber);
  for (Check& check : graph.checks) renumber(check.verdict);
  const std::size_t bound_count = blocks.size();
  for (Node& node : graph.nodes) for_each_operand(node, renumber);
  for (Node& node : plan.setup) for_each_operand(node, renumber);

  std::map<BlockId, Array> contents;
  for (auto& [block, bytes] : graph.contents) {
    if (numbers[block] != kUnused) contents.emplace(numbers[block], std::move(bytes));
  }
  graph.contents = std::move(contents);
  graph.blocks = std::move(blocks);
  return bound_count;
}

}  // namespace nk::graph
