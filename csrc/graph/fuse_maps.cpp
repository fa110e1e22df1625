#include <algorithm>
#include <functional>
#include <limits>

#include "graph/passes.h"
#include "graph/reindex.h"
#include "graph/splicer.h"

namespace nk::graph {
namespace {

// How many nodes back a partner is looked for, which keeps long traces linear.
constexpr std::size_t kLookBack = 48;
// These bound a fused kernel's registers, parameters and time to compile.
constexpr std::size_t kMostInstructions = 192;
constexpr std::size_t kMostScalars = 48;

using IsNeeded = std::function<bool(const View&)>;

bool is_map(const Node& node) { return std::holds_alternative<Map>(node.kind); }

const Dims& index_shape(const Node& node) {
  return is_map(node) ? node.outputs[0].shape : node.inputs[0].shape;
}

// Within one kernel, an element may be touched twice only by the same index.
bool agree_on_elements(const std::vector<View>& written, const std::vector<View>& others) {
  return std::ranges::all_of(written, [&](const View& a) {
    return std::ranges::all_of(
        others, [&](const View& b) { return !may_overlap(a, b) || is_same_view(a, b); });
  });
}

// `producer`, if any, and then `map`, as one map that stores only what is needed.
Node splice_maps(const Node* producer, const Node& map, const IsNeeded& is_needed) {
  Splicer splicer;
  std::vector<View> outputs = map.outputs;
  for (const ValueId value : element_program(map)->outputs) {
    splicer.program.outputs.push_back(splicer.splice(map, value, producer));
  }
  for (std::size_t i = 0; producer != nullptr && i < producer->outputs.size(); ++i) {
    const View& view = producer->outputs[i];
    const auto is_overwritten = [&](const View& later) { return is_same_view(later, view); };
    if (!is_needed(view) || std::ranges::any_of(map.outputs, is_overwritten)) continue;
    outputs.push_back(view);
    splicer.program.outputs.push_back(
        splicer.splice(*producer, element_program(*producer)->outputs[i]));
  }
  return {Map{std::move(splicer.program)}, std::move(outputs), std::move(splicer.inputs),
          std::move(splicer.scalars)};
}

std::optional<Node> splice_into_reduction(const Node& producer, const Node& node,
                                          const IsNeeded& is_needed) {
  if (std::ranges::any_of(producer.outputs, is_needed)) return std::nullopt;
  Reduce reduce = std::get<Reduce>(node.kind);
  Splicer splicer;
  splicer.program.outputs.push_back(splicer.splice(node, reduce.element.outputs[0], &producer));
  reduce.element = std::move(splicer.program);
  for (Instruction& instruction : reduce.finish.instructions) {
    if (instruction.kind == Instruction::Kind::scalar)
      instruction.args[0] = splicer.add_scalar(node.scalars[instruction.args[0]]);
  }
  const bool has_index = std::ranges::any_of(reduce.element.instructions, [](const Instruction& i) {
    return i.kind == Instruction::Kind::index;
  });
  const bool reads_output = std::ranges::any_of(
      splicer.inputs, [&](const View& v) { return may_overlap(v, node.outputs[0]); });
  if (splicer.inputs.empty() || has_index || reads_output) return std::nullopt;
  return Node{std::move(reduce), node.outputs, std::move(splicer.inputs),
              std::move(splicer.scalars)};
}

// Sweeps the nodes in order, merging each with the earlier maps that it can be brought next to.
class MapFuser {
 public:
  // With `siblings`, maps that merely read the same input merge too.
  MapFuser(Graph& graph, std::size_t most_operands, bool siblings)
      : most_operands_(most_operands), siblings_(siblings), last_reader_(graph.blocks.size(), 0) {
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const Node& node = graph.nodes[i];
      for (const View& input : node.inputs) last_reader_[input.block] = i;
      if (accumulates(node)) last_reader_[node.outputs[0].block] = i;
    }
    const std::vector<bool> escapes = graph.escaping_blocks();
    for (std::size_t block = 0; block < escapes.size(); ++block) {
      if (escapes[block]) last_reader_[block] = std::numeric_limits<std::size_t>::max();
    }
  }

  std::vector<Node> fuse(std::vector<Node> nodes) && {
    for (; next_ < nodes.size(); ++next_) {
      Node& node = nodes[next_];
      done_.push_back(is_map(node) ? splice_maps(nullptr, node, {}) : std::move(node));
      std::optional<std::size_t> position = done_.size() - 1;
      while (position && element_program(done_[*position]) != nullptr)
        position = merge_with_earlier(*position);
    }
    return std::move(done_);
  }

 private:
  // Gives the merged node's position.
  std::optional<std::size_t> merge_with_earlier(std::size_t later) {
    for (std::size_t distance = 1; distance <= std::min(later, kLookBack); ++distance) {
      const std::size_t earlier = later - distance;
      if (!is_map(done_[earlier])) continue;
      const std::optional<std::pair<Node, Node>> pair = align(done_[earlier], done_[later]);
      if (!pair) continue;
      const auto between = std::span(done_).subspan(earlier + 1, later - earlier - 1);
      const auto can_pass = [&](const Node& mover) {
        return std::ranges::none_of(between,
                                    [&](const Node& other) { return conflict(mover, other); });
      };
      const bool sinks = can_pass(done_[earlier]);
      if (!sinks && !can_pass(done_[later])) continue;
      std::optional<Node> merged = merge(pair->first, pair->second, [&](const View& view) {
        return is_read_later(view, earlier, later);
      });
      if (!merged) continue;
      done_[sinks ? later : earlier] = *std::move(merged);
      done_.erase(done_.begin() + static_cast<std::ptrdiff_t>(sinks ? earlier : later));
      return sinks ? later - 1 : earlier;
    }
    return std::nullopt;
  }

  // The two nodes over one index space, if they share data.
  std::optional<std::pair<Node, Node>> align(const Node& first, const Node& second) const {
    for (const View& read : second.inputs) {
      for (const View& written : first.outputs) {
        if (written.block != read.block) continue;
        if (std::optional<Node> moved = reindex(first, written, read))
          return {{*std::move(moved), second}};
        if (!is_map(second)) continue;
        if (std::optional<Node> moved = reindex(second, read, written))
          return {{first, *std::move(moved)}};
      }
      const auto is_shared = [&](const View& other) { return is_same_view(other, read); };
      if (siblings_ && is_map(second) && std::ranges::any_of(first.inputs, is_shared))
        return {{first, second}};
    }
    return std::nullopt;
  }

  std::optional<Node> merge(const Node& first, const Node& second,
                            const IsNeeded& is_needed) const {
    // A fault must leave the outputs of later operations as they were.
    if (index_shape(first) != index_shape(second) || element_program(first)->may_fault() ||
        element_program(second)->may_fault() || !agree_on_elements(first.outputs, second.inputs) ||
        !agree_on_elements(second.outputs, first.inputs) ||
        !agree_on_elements(second.outputs, first.outputs)) {
      return std::nullopt;
    }
    std::optional<Node> merged = is_map(second) ? splice_maps(&first, second, is_needed)
                                                : splice_into_reduction(first, second, is_needed);
    if (!merged || merged->inputs.size() + merged->outputs.size() > most_operands_ ||
        merged->scalars.size() > kMostScalars ||
        element_program(*merged)->instructions.size() > kMostInstructions) {
      return std::nullopt;
    }
    return merged;
  }

  // Whether anything but the node at `consumer` reads what the node at `producer` stored there.
  bool is_read_later(const View& view, std::size_t producer, std::size_t consumer) const {
    if (last_reader_[view.block] > next_) return true;
    const auto in_block = [&](const View& other) { return other.block == view.block; };
    for (std::size_t i = producer + 1; i < done_.size(); ++i) {
      const Node& node = done_[i];
      if (i != consumer && (std::ranges::any_of(node.inputs, in_block) ||
                            (accumulates(node) && in_block(node.outputs[0])))) {
        return true;
      }
    }
    return false;
  }

  std::size_t most_operands_;
  bool siblings_;
  // By block, a position among the nodes as they were given.
  std::vector<std::size_t> last_reader_;
  std::size_t next_ = 0;
  std::vector<Node> done_;
};

}  // namespace

void fuse_maps(Graph& graph, std::size_t most_operands) {
  // Siblings wait for the second sweep, since an extra output would keep a map out of a reduction.
  for (const bool siblings : {false, true}) {
    MapFuser fuser(graph, most_operands, siblings);
    graph.nodes = std::move(fuser).fuse(std::move(graph.nodes));
  }
}

}  // namespace nk::graph
