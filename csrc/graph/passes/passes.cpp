#include "graph/passes/passes.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>

#include "core/platform/platform.h"
#include "core/support/hash.h"
#include "graph/passes/merge.h"

namespace nk::graph {
namespace {

// A fill of more bytes than this is cheaper to fuse into its reader than to keep and read.
constexpr std::int64_t kLargestHoistedFill = 1 << 16;

// Whether two nodes that each define a block would fill them alike, given the same inputs.
bool do_the_same(const Graph& graph, const Node& a, const Node& b) {
  const View& x = a.outputs[0];
  const View& y = b.outputs[0];
  return a.inputs == b.inputs && a.scalars == b.scalars && a.kind == b.kind &&
         graph.blocks[x.block].bytes == graph.blocks[y.block].bytes &&
         std::tie(x.offset, x.dtype, x.shape, x.strides) ==
             std::tie(y.offset, y.dtype, y.shape, y.strides);
}

// `versions` tells apart the values that a block holds over time.
std::size_t hash_of_work(const Node& node, const std::vector<std::size_t>& versions) {
  const Hash hash;
  std::size_t state = 0;
  const auto mix = [&](const auto& part) { state = hash(state ^ hash(part)); };
  mix(node.kind);
  mix(node.scalars);
  mix(node.outputs[0].shape);
  for (const View& input : node.inputs) {
    mix(input);
    mix(versions[input.block]);
  }
  return state;
}

bool copies_onto_itself(const Node& node) {
  const auto* map = std::get_if<Map>(&node.kind);
  const View& output = node.outputs[0];
  return map != nullptr && node.inputs.size() == 1 && is_same_view(node.inputs[0], output) &&
         map->program == cast_program(output.dtype, output.dtype);
}

// Of a map that has some live output.
void drop_dead_outputs(Node& node, const std::vector<bool>& is_needed) {
  auto* map = std::get_if<Map>(&node.kind);
  const auto is_dead = [&](const View& view) { return !is_needed[view.block]; };
  if (map == nullptr || std::ranges::none_of(node.outputs, is_dead) || map->program.may_fault())
    return;
  SmallVector<ValueId, 2> values;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (!is_dead(node.outputs[i])) values.push_back(map->program.outputs[i]);
  }
  map->program.outputs = std::move(values);
  std::erase_if(node.outputs, is_dead);
  tidy(node);
}

}  // namespace

bool defines_block(const Node& node, const std::vector<int>& writers,
                   const std::vector<bool>& escapes) {
  const BlockId block = node.outputs[0].block;
  return node.outputs.size() == 1 && writers[block] == 1 && !escapes[block] &&
         !reads_output(node.kind);
}

void drop_dead_nodes(Graph& graph) {
  std::vector<bool> is_needed = graph.escaping_blocks();
  std::vector<bool> is_live(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs, [&](const View& v) { return is_needed[v.block]; }))
      continue;
    if (copies_onto_itself(node)) continue;
    drop_dead_outputs(node, is_needed);
    for (const View& input : node.inputs) is_needed[input.block] = true;
    is_live[i] = true;
  }
  filter_nodes(graph.nodes, [&](std::size_t i) -> bool { return is_live[i]; });
}

void drop_repeated_nodes(Graph& graph) {
  std::vector<Node>& nodes = graph.nodes;
  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  std::vector<BlockId> replacement(graph.blocks.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  // By block, the position after that of its last writer so far.
  std::vector<std::size_t> versions(graph.blocks.size());

  // A hash table of positions, with linear probing, so that no node is copied to be a key.
  constexpr std::size_t kEmpty = -1;
  struct Slot {
    std::size_t hash = 0;
    std::size_t position = kEmpty;
  };
  std::vector<Slot> table(std::bit_ceil(2 * nodes.size()));
  const auto first_like = [&](std::size_t position) {
    const Node& node = nodes[position];
    const std::size_t hash = hash_of_work(node, versions);
    for (std::size_t probe = hash;; ++probe) {
      Slot& slot = table[probe & (table.size() - 1)];
      if (slot.position == kEmpty) return (slot = {hash, position}).position;
      const auto is_unchanged = [&](const View& v) { return versions[v.block] <= slot.position; };
      if (slot.hash == hash && std::ranges::all_of(node.inputs, is_unchanged) &&
          do_the_same(graph, nodes[slot.position], node)) {
        return slot.position;
      }
    }
  };

  std::vector<bool> is_repeat(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    for (View& input : node.inputs) input.block = replacement[input.block];
    const std::size_t first = defines_block(node, writers, escapes) ? first_like(i) : i;
    is_repeat[i] = first != i;
    replacement[node.outputs[0].block] = nodes[first].outputs[0].block;
    for (const View& output : node.outputs) versions[output.block] = i + 1;
  }
  filter_nodes(nodes, [&](std::size_t i) { return !is_repeat[i]; });
}

void hoist_constants(Plan& plan) {
  Graph& graph = plan.graph;
  const std::vector<int> writers = graph.writer_counts();
  const std::vector<bool> escapes = graph.escaping_blocks();
  filter_nodes(graph.nodes, [&](std::size_t position) {
    Node& node = graph.nodes[position];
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
    if (!is_constant) return true;
    block.role = Block::Role::constant;
    plan.setup.push_back(std::move(node));
    return false;
  });
}

Plan optimize(Graph graph, std::size_t most_operands, DeviceKind device, const Anchor& anchor) {
  Plan plan{std::move(graph)};
  if (platform::environment("NUMKERN_GRAPH_PASSES") == "0") {
    if (anchor) anchor(plan);
    return plan;
  }
  drop_dead_nodes(plan.graph);
  drop_repeated_nodes(plan.graph);
  fuse_attention(plan.graph, device);
  if (!anchor) put_columns_in_order(plan.graph);
  hoist_constants(plan);
  if (!anchor) hoist_tables(plan);
  fuse_epilogues(plan, device);
  read_whole_numbers(plan.graph, anchor != nullptr);
  snapshot_broadcasts(plan.graph, device);
  fuse_maps(plan.graph, most_operands, device);
  recompute_cheap_outputs(plan.graph, most_operands, device);
  drop_dead_nodes(plan.graph);
  remake_waiting_values(plan.graph, most_operands);
  if (device == DeviceKind::cpu) put_channels_last(plan.graph);
  fuse_rows(plan.graph, most_operands, device, RowScope::held_rows);
  pair_sums(plan.graph, most_operands);
  fuse_rows(plan.graph, most_operands, device, RowScope::rest);
  const Setting last{device, most_operands, anchor != nullptr,
                     anchor ? anchor(plan) : std::vector<BlockId>()};
  split_long_rows(plan.graph, device);
  inline_slices(plan.graph, last);
  read_through_copies(plan, last);
  fuse_gathers(plan.graph, last);
  // On a GPU, the border's launches would cost more than is saved.
  if (last.is_cpu()) fuse_interiors(plan.graph, last);
  fuse_tails(plan.graph, last);
  reuse_dying_inputs(plan.graph, last);
  return plan;
}

}  // namespace nk::graph
