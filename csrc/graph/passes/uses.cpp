#include "graph/passes/uses.h"

#include <algorithm>

#include "graph/passes/boxes.h"

namespace nk::graph {

bool Setting::may_share(const View& a, const View& b) const {
  if (a.block != b.block) return memory_of(a.block) == memory_of(b.block);
  if (!may_overlap(a, b)) return false;
  const std::optional<Meeting> meeting = meet(flipped_like(a, a), flipped_like(b, b));
  return !meeting || !meeting->is_empty;
}

bool Setting::writes_to(const Node& node, const View& view) const {
  return std::ranges::any_of(node.outputs, [&](const View& v) { return may_share(view, v); });
}

bool Setting::must_keep_order(const Node& a, const Node& b) const {
  const auto writes_input = [&](const Node& writer, const Node& reader) {
    for (std::size_t i = 0; i < reader.inputs.size(); ++i) {
      if (writes_to(writer, footprint(reader, i))) return true;
    }
    return false;
  };
  return writes_input(a, b) || writes_input(b, a) ||
         std::ranges::any_of(a.outputs, [&](const View& v) { return writes_to(b, v); });
}

std::vector<BlockUse> block_uses(const Graph& graph) {
  std::vector<BlockUse> uses;
  for (const bool escapes : graph.escaping_blocks()) uses.push_back({escapes});
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    for_each_operand(node, [&](const View& view) {
      uses[view.block].first = std::min(uses[view.block].first, i);
      uses[view.block].last = i;
    });
    for_each_block_read(node, [&](BlockId block) {
      ++uses[block].readers;
      uses[block].last_read = i;
    });
    for (const View& output : node.outputs) uses[output.block].writes.push_back(i);
  }
  return uses;
}

bool is_movable_map(const Node& node) {
  const auto* map = std::get_if<Map>(&node.kind);
  return map != nullptr && !map->program.may_fault() && !map->program.has(Instruction::Kind::index);
}

}  // namespace nk::graph
