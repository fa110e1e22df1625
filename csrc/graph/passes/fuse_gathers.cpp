#include <algorithm>
#include <limits>

#include "graph/passes/passes.h"
#include "graph/passes/pieces.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How far apart a gather and its reader may stand, which keeps long traces linear.
constexpr std::size_t kGatherLookBack = 48;
// On the CPU, a smaller result waits in the cache as well as a tile would.
constexpr std::int64_t kLeastGatheredBytes = 128 << 10;

struct Lookup {
  View table;
  View indices;
};

class GatherFuser {
 public:
  GatherFuser(Graph& graph, const Setting& setting)
      : graph_(graph), setting_(setting), uses_(block_uses(graph)) {}

  // Whether anything changed.
  bool fuse_into(std::size_t position) {
    const Node& map = graph_.nodes[position];
    if (!is_movable_map(map) || shows_before_fault(map)) return false;
    IndirectMap kind;
    std::vector<View> inputs;
    for (std::size_t i = 0; i < map.inputs.size(); ++i) {
      using enum IndirectMap::Source::Role;
      const std::optional<Lookup> lookup = lookup_for(position, map.inputs[i]);
      const auto add = [&](IndirectMap::Source::Role role, const View& view) {
        kind.sources.push_back({role, i, Dims(map.inputs[i].shape.size(), 0)});
        inputs.push_back(view);
      };
      if (lookup) {
        add(table, lookup->table);
        add(indices, lookup->indices);
      } else {
        add(piece, map.inputs[i]);
      }
    }
    if (!kind.may_fault()) return false;
    kind.program = *element_program(map);
    Node fused{std::move(kind), map.outputs, std::move(inputs), map.scalars};
    if (!extra_bytes(fused, setting_)) return false;
    graph_.nodes[position] = std::move(fused);
    return true;
  }

 private:
  // The CPU stops at a bad index, and the caller must then see no write that came after it.
  bool shows_before_fault(const Node& node) const {
    return setting_.is_cpu() && std::ranges::any_of(node.outputs, [&](const View& view) {
             return belongs_to_caller(graph_.blocks[view.block]);
           });
  }

  std::optional<Lookup> lookup_for(std::size_t position, const View& view) const {
    const std::size_t from = uses_[view.block].last_write();
    if (!uses_[view.block].is_handed_on() || from >= position || position - from > kGatherLookBack)
      return std::nullopt;
    const Node& node = graph_.nodes[from];
    const Node& map = graph_.nodes[position];
    const auto* gather = std::get_if<Gather>(&node.kind);
    if (gather == nullptr || gather->labels ||
        gather->extent > std::numeric_limits<std::int32_t>::max() ||
        (setting_.is_cpu() && bytes_of(view) < kLeastGatheredBytes)) {
      return std::nullopt;
    }
    // Each index must be read once: that checks them all, and repeats no work.
    const bool reads_all = view.size() == node.outputs[0].size() &&
                           array_of(view, kCpu, {}).is_dense() &&
                           std::ranges::count(map.inputs, view.block, &View::block) == 1;
    std::optional<View> table = follow(view, node.outputs[0], node.inputs[0]);
    const std::optional<View> indices = follow(view, node.outputs[0], node.inputs[1]);
    if (!reads_all || !table || !indices || runs_across(view, map.outputs[0])) return std::nullopt;
    // The CPU picks single elements faster in a pass of their own than between other streams.
    const std::optional<std::size_t> axis = fastest_axis(view);
    if (setting_.is_cpu() && axis && indices->strides[*axis] != 0) return std::nullopt;
    table->shape.push_back(gather->extent);
    table->strides.push_back(gather->stride);
    for (std::size_t i = from + 1; i <= position; ++i) {
      const Node& later = graph_.nodes[i];
      if (setting_.writes_to(later, *table) || setting_.writes_to(later, *indices) ||
          shows_before_fault(later)) {
        return std::nullopt;
      }
    }
    return Lookup{*std::move(table), *indices};
  }

  Graph& graph_;
  const Setting& setting_;
  std::vector<BlockUse> uses_;
};

}  // namespace

void fuse_gathers(Graph& graph, const Setting& setting) {
  const auto is_gather = [](const Node& node) { return std::holds_alternative<Gather>(node.kind); };
  if (std::ranges::none_of(graph.nodes, is_gather)) return;
  GatherFuser fuser(graph, setting);
  bool has_changed = false;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) has_changed |= fuser.fuse_into(i);
  if (has_changed) drop_dead_nodes(graph);
}

}  // namespace nk::graph
