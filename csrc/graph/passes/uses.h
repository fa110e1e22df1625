#pragma once

#include <limits>
#include <span>
#include <vector>

#include "graph/graph.h"

// What the last passes need to know of a graph's memory, and of the device.

namespace nk::graph {

struct Setting {
  DeviceKind device;
  std::size_t most_operands;
  // Whether the plan is a live call's, which runs its setup every time.
  bool is_live;
  // Blocks with equal entries may overlap anywhere. A block past the end stands for itself.
  std::vector<BlockId> memories;

  bool is_cpu() const { return device == DeviceKind::cpu; }
  BlockId memory_of(BlockId block) const {
    return block < memories.size() ? memories[block] : block;
  }
  // False only if the two have no element in common.
  bool may_share(const View& a, const View& b) const;
  bool writes_to(const Node& node, const View& view) const;
  // Whether the order of two nodes matters.
  bool must_keep_order(const Node& a, const Node& b) const;
};

// Positions are among the nodes.
struct BlockUse {
  bool escapes = false;
  // For each output that lies in it, in order.
  SmallVector<std::size_t, 2> writes;
  // How many nodes read it.
  int readers = 0;
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;
  std::size_t last_read = 0;

  // 0 if there is none.
  std::size_t last_write() const { return writes.empty() ? 0 : writes.back(); }
  // Whether it only passes values from one node to one other.
  bool is_handed_on() const { return !escapes && writes.size() == 1 && readers == 1; }
};

std::vector<BlockUse> block_uses(const Graph& graph);

// Calls `visit` once with each block that the node reads.
template <class Visit>
void for_each_block_read(const Node& node, Visit visit) {
  for (const View& input : node.inputs) {
    if (&*std::ranges::find(node.inputs, input.block, &View::block) == &input) visit(input.block);
  }
  const BlockId output = node.outputs[0].block;
  if (reads_output(node.kind) && std::ranges::count(node.inputs, output, &View::block) == 0)
    visit(output);
}

// Whether the memory is the caller's, so that a write to it shows even if the run then fails.
inline bool belongs_to_caller(const Block& block) {
  return block.role == Block::Role::argument || block.role == Block::Role::captured;
}

// Whether it is a map whose elements may be computed at other indices, or not at all.
bool is_movable_map(const Node& node);

}  // namespace nk::graph
