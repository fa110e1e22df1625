#include "ops/graphs/setup.h"

#include <algorithm>

#include "graph/record/recorder.h"
#include "graph/replay/replay.h"
#include "ops/arrays/copies.h"
#include "ops/lowering/context.h"

namespace nk {
namespace {

using graph::Block;
using graph::BlockId;
using graph::View;

std::vector<std::shared_ptr<Constants::Value>> values_of(const graph::Plan& plan, Device device,
                                                         Constants& shared) {
  const std::vector<Block>& blocks = plan.graph.blocks;
  std::vector<std::shared_ptr<Constants::Value>> values(blocks.size());
  for (const auto& [block, contents] : plan.graph.contents) {
    if (blocks[block].role == Block::Role::constant)
      values[block] = shared.value_of(contents, device);
  }
  for (const graph::Node& node : plan.setup) {
    std::vector<std::uint64_t> inputs;
    inputs.reserve(node.inputs.size());
    for (const View& input : node.inputs) inputs.push_back(values[input.block]->serial);
    const BlockId block = node.outputs[0].block;
    values[block] = shared.value_of(node, std::move(inputs), blocks[block].bytes, device);
  }
  return values;
}

}  // namespace

ConstantBlocks run_setup(const graph::Plan& plan, Device device, Constants* shared) {
  const graph::Recorder::Pause pause;
  const graph::Graph& graph = plan.graph;
  ConstantBlocks constants;
  if (shared != nullptr) constants.values = values_of(plan, device, *shared);
  std::vector<bool> is_kept(graph.blocks.size());
  for (const graph::Node& node : graph.nodes) {
    for (const View& input : node.inputs)
      is_kept[input.block] = graph.blocks[input.block].role == Block::Role::constant;
  }

  // The steps on the way are left unbound, so they share a workspace that is then given back.
  graph::Bindings bindings{std::vector<Buffer>(graph.blocks.size())};
  std::vector<std::shared_ptr<void>> owners(graph.blocks.size());
  std::vector<bool> is_needed = is_kept;
  std::vector<graph::Node> missing;
  for (auto node = plan.setup.rbegin(); node != plan.setup.rend(); ++node) {
    const BlockId block = node->outputs[0].block;
    if (!is_needed[block]) continue;
    if (shared != nullptr) owners[block] = shared->memory_of(*constants.values[block]);
    if (owners[block] == nullptr) {
      if (is_kept[block])
        owners[block] = context(device).pool().allocate(graph.blocks[block].bytes);
      for (const View& input : node->inputs) is_needed[input.block] = true;
      missing.push_back(*node);
    }
    bindings.blocks[block] = {owners[block].get()};
  }
  for (const auto& [block, contents] : graph.contents) {
    if (!is_needed[block]) continue;
    const Array moved = to_device(contents, device);
    owners[block] = moved.owner();
    bindings.blocks[block] = moved.buffer();
  }
  std::ranges::reverse(missing);
  if (!missing.empty())
    graph::Replay(context(device), graph.blocks, missing, bindings.blocks).run(bindings, [] {});
  // A GPU reports a fault late. The bad constants would be kept by then, and used in silence.
  if (std::ranges::any_of(missing, may_fault, &graph::Node::kind))
    context(device).backend().synchronize();

  for (const graph::Node& node : missing) {
    const BlockId block = node.outputs[0].block;
    if (shared == nullptr || !is_kept[block]) continue;
    owners[block] = shared->memory_of(*constants.values[block], owners[block]);
    bindings.blocks[block] = {owners[block].get()};
  }
  for (BlockId block = 0; block < is_kept.size(); ++block) {
    if (!is_kept[block]) continue;
    constants.starts.emplace_back(block, bindings.blocks[block]);
    constants.owners.push_back(std::move(owners[block]));
  }
  return constants;
}

}  // namespace nk
