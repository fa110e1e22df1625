#include <algorithm>

#include "core/overlap.h"
#include "graph/passes/boxes.h"
#include "graph/passes/merge.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How far apart the two maps may stand, which keeps long traces linear.
constexpr std::size_t kInlineLookBack = 48;
// As much as a store and a load from memory.
constexpr std::int64_t kMostRepeatedWork = 2 * kWorkOfAnAccess;
// If the producer has to run anyway, for other outputs, its loads are repeated from memory.
constexpr std::int64_t kMostSharedWork = 6;
// This bounds the kernel's registers and time to compile.
constexpr std::int64_t kMostInlinedWork = 192;

// The map that computes just one output of `map`, or with `producer`, all of them, and without
// loading what that one stores.
Node respliced(const Node& map, std::optional<std::size_t> output, const Node* producer) {
  Splicer splicer;
  std::vector<View> outputs;
  for (std::size_t i = 0; i < map.outputs.size(); ++i) {
    if (output && i != *output) continue;
    splicer.program.outputs.push_back(
        splicer.splice(map, element_program(map)->outputs[i], producer));
    outputs.push_back(map.outputs[i]);
  }
  return {Map{std::move(splicer.program)}, std::move(outputs), std::move(splicer.inputs),
          std::move(splicer.scalars)};
}

std::int64_t fastest_stride(const View& operand, const View& output) {
  const std::optional<std::size_t> axis = fastest_axis(output);
  return axis ? std::abs(operand.strides[*axis]) : 0;
}

// The producer, over the reader's indices at which it gives `view`, which must not be broadcast.
std::optional<Node> moved_to(const Node& producer, const View& view, const Node& reader,
                             const Setting& setting) {
  if (!has_nested_strides(array_of(view, kCpu, {}))) return std::nullopt;
  Node moved{producer.kind, {view}, {}, producer.scalars};
  for (const View& input : producer.inputs) {
    const std::optional<View> source = follow(view, producer.outputs[0], input);
    // Vectors load neighbours much faster than elements that lie apart.
    if (!source || fastest_stride(*source, reader.outputs[0]) >
                       std::max<std::int64_t>(fastest_stride(input, producer.outputs[0]), 1)) {
      return std::nullopt;
    }
    for (const View& output : reader.outputs) {
      if (!is_same_view(*source, output) && setting.may_share(*source, output)) return std::nullopt;
    }
    moved.inputs.push_back(*source);
  }
  return moved;
}

bool inline_block(std::vector<Node>& nodes, std::size_t from, std::size_t to, BlockId block,
                  const Setting& setting) {
  const std::vector<View>& stored = nodes[from].outputs;
  const auto output = std::ranges::find(stored, block, &View::block);
  const Node producer = respliced(nodes[from], output - stored.begin(), nullptr);
  const Node& reader = nodes[to];
  const std::int64_t work = work_of(*element_program(producer));
  if (producer.inputs.empty() || (stored.size() > 1 && work > kMostSharedWork)) return false;

  std::int64_t computed = 0;
  for (const View& view : reader.inputs) computed += view.block == block ? view.size() : 0;
  if ((computed - output->size()) * work > kMostRepeatedWork * output->size()) return false;
  for (std::size_t i = from; i < to; ++i) {
    for (const View& input : producer.inputs) {
      if (setting.writes_to(nodes[i], input)) return false;
    }
  }

  Node merged = reader;
  for (const View& view : reader.inputs) {
    if (view.block != block) continue;
    const std::optional<Node> moved = moved_to(producer, view, reader, setting);
    if (!moved) return false;
    merged = respliced(merged, std::nullopt, &*moved);
  }
  if (merged.inputs.size() + merged.outputs.size() > setting.most_operands ||
      merged.scalars.size() > kMostScalars ||
      work_of(*element_program(merged)) > kMostInlinedWork) {
    return false;
  }
  nodes[to] = std::move(merged);
  return true;
}

}  // namespace

void inline_slices(Graph& graph, const Setting& setting) {
  std::vector<Node>& nodes = graph.nodes;
  const std::vector<BlockUse> uses = block_uses(graph);
  bool has_changed = false;
  for (std::size_t to = 0; to < nodes.size(); ++to) {
    if (!is_movable_map(nodes[to])) continue;
    SmallVector<BlockId, 24> blocks;
    for_each_block_read(nodes[to], [&](BlockId block) { blocks.push_back(block); });
    for (const BlockId block : blocks) {
      const std::size_t from = uses[block].last_write();
      if (uses[block].is_handed_on() && from < to && to - from <= kInlineLookBack &&
          is_movable_map(nodes[from])) {
        has_changed |= inline_block(nodes, from, to, block, setting);
      }
    }
  }
  if (has_changed) drop_dead_nodes(graph);
}

}  // namespace nk::graph
