#include <algorithm>
#include <map>
#include <optional>

#include "graph/passes/boxes.h"
#include "graph/passes/merge.h"
#include "graph/passes/passes.h"

namespace nk::graph {
namespace {

// A second store is worth its time only for a value of this size that waits for so many nodes.
constexpr std::int64_t kLeastRemadeBytes = 1 << 20;
constexpr std::size_t kLeastWait = 24;
// Its readers must stand this near to one of the two maps.
constexpr std::size_t kNearby = 8;

class Remaker {
 public:
  Remaker(Graph& graph, std::size_t most_operands)
      : graph_(graph),
        nodes_(graph.nodes),
        most_operands_(most_operands),
        uses_(block_uses(graph)),
        is_moved_(nodes_.size()) {}

  void run() && {
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      const Node& map = nodes_[position];
      if (bytes_of(map.outputs[0]) < kLeastRemadeBytes || !is_movable_map(map)) continue;
      for (std::size_t output = 0; output < map.outputs.size(); ++output) remake(position, output);
    }
    if (followers_.empty()) return;
    std::vector<Node> given = std::exchange(nodes_, {});
    auto follower = followers_.begin();
    for (std::size_t position = 0; position < given.size(); ++position) {
      if (!is_moved_[position]) nodes_.push_back(std::move(given[position]));
      for (; follower != followers_.end() && follower->first == position; ++follower)
        nodes_.push_back(std::move(given[follower->second]));
    }
  }

 private:
  using Positions = SmallVector<std::size_t, 4>;

  // Among the nodes from `begin` up to `end`.
  Positions readers_of(BlockId block, std::size_t begin, std::size_t end) const {
    Positions readers;
    for (std::size_t i = begin; i < std::min(end, nodes_.size()); ++i) {
      if (std::ranges::count(nodes_[i].inputs, block, &View::block) != 0) readers.push_back(i);
    }
    return readers;
  }

  // Maps stay where they are, since one may come to have followers.
  bool can_follow(std::size_t reader, std::size_t map) const {
    if (is_moved_[reader]) return false;
    if (reader > map) return true;
    if (is_map(nodes_[reader]) || may_fault(nodes_[reader].kind)) return false;
    return std::none_of(&nodes_[reader] + 1, &nodes_[map] + 1, [&](const Node& other) {
      return may_fault(other.kind) || conflict(nodes_[reader], other);
    });
  }

  void remake(std::size_t position, std::size_t output) {
    const BlockId block = nodes_[position].outputs[output].block;
    if (block >= uses_.size()) return;
    const BlockUse& use = uses_[block];
    if (use.escapes || use.writes.size() != 1 || use.last_read < position + kLeastWait) return;
    Node recipe = nodes_[position];
    recipe.outputs = {nodes_[position].outputs[output]};
    auto& values = std::get<Map>(recipe.kind).program.outputs;
    values = {ValueId{values[output]}};
    tidy(recipe);
    const auto is_intact = [&](const View& input) {
      return input.block < uses_.size() && uses_[input.block].last_write() < position;
    };
    if (recipe.inputs.empty() || !std::ranges::all_of(recipe.inputs, is_intact)) return;

    const std::size_t later = uses_[recipe.inputs[0].block].last_read;
    if (later < position + kLeastWait || !is_movable_map(nodes_[later])) return;
    const Positions early = readers_of(block, position + 1, position + kNearby);
    const Positions late = readers_of(block, later - kNearby, later + kNearby);
    if (std::ssize(early) + std::ssize(late) != use.readers || late.empty() ||
        !std::ranges::all_of(late, [&](std::size_t i) { return can_follow(i, later); })) {
      return;
    }

    const auto twin = static_cast<BlockId>(graph_.blocks.size());
    recipe.outputs[0].block = twin;
    Node& map = nodes_[later];
    if (!merge(recipe, map, [](const View&) { return true; }, most_operands_, true)) return;
    tidy(recipe);
    if (recipe.inputs.size() > map.inputs.size() ||
        work_of(*element_program(recipe)) > work_of(*element_program(map)) + kNegligibleWork) {
      return;
    }
    graph_.add_temporary(graph_.blocks[block].bytes);
    map = std::move(recipe);
    for (const std::size_t reader : late) {
      for (View& input : nodes_[reader].inputs)
        input.block = input.block == block ? twin : input.block;
      is_moved_[reader] = reader < later;
      if (reader < later) followers_.emplace(later, reader);
    }
  }

  Graph& graph_;
  std::vector<Node>& nodes_;
  std::size_t most_operands_;
  // Of the graph as it was given.
  std::vector<BlockUse> uses_;
  std::vector<bool> is_moved_;
  // For a map's position, those of the earlier nodes that must now come after it.
  std::multimap<std::size_t, std::size_t> followers_;
};

}  // namespace

void remake_waiting_values(Graph& graph, std::size_t most_operands) {
  if (graph.nodes.size() > kLeastWait) Remaker(graph, most_operands).run();
}

}  // namespace nk::graph
