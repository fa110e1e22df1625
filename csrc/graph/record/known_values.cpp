#include "graph/record/known_values.h"

#include <algorithm>

namespace nk::graph {

bool KnownValues::is_known(BlockId block) const {
  if (unknown_.contains(block)) return false;
  return memory_.contains(block) || recorder_.fixed_memory(block, captures_are_frozen_);
}

void KnownValues::sort_new_nodes() {
  const Graph& graph = recorder_.graph();
  for (; nodes_sorted_ < graph.nodes.size(); ++nodes_sorted_) {
    const Node& node = graph.nodes[nodes_sorted_];
    std::int64_t new_bytes = 0;
    bool can_be_computed =
        std::ranges::all_of(node.scalars, &ScalarSource::is_constant) &&
        std::ranges::all_of(node.inputs, [&](const View& v) { return is_known(v.block); });
    for (const View& output : node.outputs) {
      const BlockId block = output.block;
      can_be_computed = can_be_computed && block < graph.blocks.size() &&
                        graph.blocks[block].role == Block::Role::temporary &&
                        !unknown_.contains(block);
      if (can_be_computed && !memory_.contains(block)) new_bytes += graph.blocks[block].bytes;
    }
    if (!can_be_computed || bytes_ + new_bytes > kMostBytes) {
      for (const View& output : node.outputs) unknown_.insert(output.block);
      continue;
    }
    bytes_ += new_bytes;
    for (const View& output : node.outputs) memory_.try_emplace(output.block);
    waiting_.push_back(nodes_sorted_);
  }
}

Buffer KnownValues::start_of(BlockId block) {
  if (const std::optional<Buffer> fixed = recorder_.fixed_memory(block, captures_are_frozen_))
    return *fixed;
  std::shared_ptr<void>& memory = memory_[block];
  if (memory == nullptr) memory = cpu_.pool().allocate(recorder_.graph().blocks[block].bytes);
  return {memory.get()};
}

void KnownValues::run(const Node& node) {
  Operation operation{node.kind};
  const auto describe = [&](auto& operands, const std::vector<View>& views) {
    std::vector<Buffer> buffers;
    for (const View& view : views) {
      operands.push_back({view.dtype, view.shape, view.strides});
      buffers.push_back(array_of(view, kCpu, start_of(view.block)).buffer());
    }
    return buffers;
  };
  const std::vector<Buffer> outputs = describe(operation.outputs, node.outputs);
  const std::vector<Buffer> inputs = describe(operation.inputs, node.inputs);
  SmallVector<ScalarBits, 8> scalars;
  for (const ScalarSource& scalar : node.scalars) scalars.push_back({scalar.bits});
  cpu_.launch(operation, outputs, inputs, scalars);
}

std::optional<Array> KnownValues::read(const Array& traced) {
  if (traced.size() == 0) return Array(kCpu, traced.dtype(), traced.shape(), traced.strides(), {});
  sort_new_nodes();
  const View view = recorder_.view_of(traced);
  if (!is_known(view.block)) return std::nullopt;
  for (const std::size_t node : waiting_) run(recorder_.graph().nodes[node]);
  waiting_.clear();
  return array_of(view, kCpu, start_of(view.block));
}

}  // namespace nk::graph
