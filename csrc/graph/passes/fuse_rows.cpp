#include <algorithm>
#include <list>

#include "core/operations/sum_pairs.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_fit.h"
#include "graph/passes/row_program.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How many nodes away a member is looked for, and the most members. These keep long traces linear.
constexpr std::size_t kRowReach = 32;
constexpr std::size_t kMostRowMembers = 32;

// Grows a group around each reduction in turn, from the maps and reductions that share data with it
// and can be moved next to it.
class RowFuser {
 public:
  RowFuser(Graph& graph, std::size_t most_operands, DeviceKind device, RowScope scope)
      : graph_(graph),
        most_operands_(most_operands),
        device_(device),
        scope_(scope),
        escapes_(graph.escaping_blocks()),
        reads_(graph.blocks.size()),
        is_spared_(graph.blocks.size()),
        nodes_(std::move_iterator(graph.nodes.begin()), std::move_iterator(graph.nodes.end())) {
    for (const Node& node : nodes_) {
      count_reads(node, 1);
      for (const View& output : node.outputs) {
        if (!escapes_[output.block] && may_be_spared(node, output)) is_spared_[output.block] = true;
      }
    }
  }

  void fuse() && {
    std::vector<Position> seeds;
    for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
      if (!is_map(*node) && suits_rows(*node) && !reduces_mask(*node)) seeds.push_back(node);
    }
    for (const Position seed : seeds) {
      if (!seed->outputs.empty() && start_group(seed)) {
        while (members_.size() < kMostRowMembers && (grow(true) || grow(false))) {
        }
        if (members_.size() > 1 && !is_variance()) replace_group();
      }
    }
    graph_.nodes.assign(std::move_iterator(nodes_.begin()), std::move_iterator(nodes_.end()));
  }

 private:
  using Position = std::list<Node>::iterator;

  // A node of the group. The members are neighbours in `nodes_`.
  struct Member {
    Position node;
    Node aligned;
  };

  void count_reads(const Node& node, int change) {
    for (const View& input : node.inputs) reads_[input.block] += change;
    if (reads_output(node.kind)) reads_[node.outputs[0].block] += change;
  }

  // Whether one of the last passes may do without this output, if a map is what reads it.
  bool may_be_spared(const Node& node, const View& output) const {
    if (std::holds_alternative<Gemm>(node.kind)) return device_ != DeviceKind::cuda;
    return std::holds_alternative<Gather>(node.kind) ||
           (is_map(node) && !element_program(node)->has(Instruction::Kind::apply) &&
            distinct_bytes(output) < graph_.blocks[output.block].bytes);
  }

  // That saves a write and a read, where joining a group would save only a read.
  bool is_better_with_source(const Node& map) const {
    return std::ranges::any_of(map.inputs, [&](const View& input) {
      return is_spared_[input.block] && distinct_bytes(input) >= input.size() &&
             reads_[input.block] == std::ranges::count(map.inputs, input.block, &View::block);
    });
  }

  // A variance alone is faster as a pair of sums, which reads each row only once.
  bool is_variance() const {
    const auto is_sum = [](const Member& member) {
      const auto* reduce = std::get_if<Reduce>(&member.node->kind);
      return reduce != nullptr && reduce->reduction == Reduction::sum;
    };
    return members_.size() == 2 && std::ranges::all_of(members_, is_sum) &&
           conflict(*members_[0].node, *members_[1].node) && planned_.inputs.size() == 1 &&
           space_.length() >= kLeastPairedTerms && scope_ == RowScope::held_rows;
  }

  bool start_group(Position seed) {
    const std::int64_t size = seed->inputs[0].size();
    const std::int64_t length = size / seed->outputs[0].size();
    if (length == 1) return false;
    auto [space, aligned] = space_of(*seed);
    const bool is_in_scope = scope_ == RowScope::held_rows
                                 ? !space.interleaved && length <= kLongestHeldRow
                                 : space.interleaved || size >= least_split_size(device_);
    space_ = std::move(space);
    members_.clear();
    members_.push_back({seed, std::move(aligned)});
    return is_in_scope;
  }

  // Adds the nearest node on one side that can join. The nodes in between stay on that side if they
  // must, and else cross to the other.
  bool grow(bool forward) {
    const Position first = members_.front().node;
    const Position end = std::next(members_.back().node);
    SmallVector<Position, kRowReach> between;
    SmallVector<Position, kRowReach> staying;
    SmallVector<Position, kRowReach> crossing;
    const auto is_blocked = [&](Position node) {
      return std::any_of(std::reverse_iterator(staying.end()),
                         std::reverse_iterator(staying.begin()),
                         [&](Position other) { return conflict(*other, *node); });
    };
    Position node = forward ? members_.back().node : first;
    for (std::size_t distance = 0; distance < kRowReach; ++distance) {
      if (forward ? ++node == nodes_.end() : node == nodes_.begin()) break;
      if (!forward) --node;
      if (is_candidate(*node, forward)) {
        for (const Position other : between) {
          const auto meets = [&](const Member& member) { return conflict(*member.node, *other); };
          (is_blocked(other) || std::ranges::any_of(members_, meets) ? staying : crossing)
              .push_back(other);
        }
        between.clear();
        if (!is_blocked(node) && join(node, forward)) {
          const Position last = std::prev(end);
          for (const Position other : crossing)
            nodes_.splice(forward ? first : std::next(last), nodes_, other);
          nodes_.splice(forward ? std::next(last) : first, nodes_, node);
          return true;
        }
      }
      between.push_back(node);
    }
    return false;
  }

  // Calls `visit(operand, view)`, until it gives true, for each of the node's operands that starts
  // where a member's view does, if sharing that would spare traffic to memory.
  template <class Visit>
  bool any_link(const Node& node, const Visit& visit) const {
    std::size_t operand = 0;
    bool is_found = false;
    for_each_operand(node, [&](const View& own) {
      const auto links = [&](const View& view, bool is_written) {
        return own.block == view.block && own.offset == view.offset &&
               (is_written || operand < node.outputs.size() ||
                std::ranges::count(view.strides, 0) == 0) &&
               visit(operand, view);
      };
      for (const Member& member : members_) {
        for (const View& view : member.aligned.outputs) is_found = is_found || links(view, true);
        for (const View& view : member.aligned.inputs) is_found = is_found || links(view, false);
      }
      ++operand;
    });
    return is_found;
  }

  bool is_candidate(const Node& node, bool forward) const {
    return element_program(node) != nullptr &&
           any_link(node, [](std::size_t, const View&) { return true; }) && suits_rows(node) &&
           (forward || !is_map(node) || !is_better_with_source(node));
  }

  bool join(Position node, bool forward) {
    std::optional<Node> aligned;
    any_link(*node, [&](std::size_t operand, const View& target) {
      aligned = align(*node, operand, target, space_);
      return aligned.has_value();
    });
    if (!aligned) return false;
    const auto member =
        members_.insert(forward ? members_.end() : members_.begin(), {node, *std::move(aligned)});
    if (plan_group()) return true;
    members_.erase(member);
    return false;
  }

  // Whether the members can be one kernel, with a gain. If so, it keeps that.
  bool plan_group() {
    std::vector<const Node*> nodes;
    std::size_t passes = 0;
    for (const Member& member : members_) {
      nodes.push_back(&member.aligned);
      if (!is_map(member.aligned) || !space_.is_per_row(member.aligned.outputs[0])) ++passes;
    }
    const auto is_needed = [&](const View& view) {
      std::ptrdiff_t reads = reads_[view.block];
      for (const Node* node : nodes)
        reads -= std::ranges::count(node->inputs, view.block, &View::block);
      return escapes_[view.block] || reads > 0;
    };
    std::optional<Node> rows = join_as_rows(nodes, space_, std::cref(is_needed), most_operands_);
    if (!rows) return false;
    const std::size_t kept = merge_row_axes(*rows, space_.kept);
    const RowFit fit = fit_of(*rows, kept, device_, most_operands_);
    if (fit == RowFit::none || (fit == RowFit::split && (scope_ != RowScope::rest || passes < 2)))
      return false;
    planned_ = *std::move(rows);
    return true;
  }

  void replace_group() {
    count_reads(*nodes_.insert(members_[0].node, std::move(planned_)), 1);
    for (const Member& member : members_) {
      count_reads(*member.node, -1);
      member.node->outputs.clear();
      replaced_.splice(replaced_.end(), nodes_, member.node);
    }
  }

  Graph& graph_;
  std::size_t most_operands_;
  DeviceKind device_;
  RowScope scope_;
  // These are by block.
  std::vector<bool> escapes_;
  std::vector<int> reads_;
  std::vector<bool> is_spared_;
  std::list<Node> nodes_;
  // Kept, without their outputs, since some are yet to be looked at as seeds.
  std::list<Node> replaced_;

  RowSpace space_;
  std::vector<Member> members_;
  Node planned_;
};

}  // namespace

void fuse_rows(Graph& graph, std::size_t most_operands, DeviceKind device, RowScope scope) {
  const auto is_reduction = [](const Node& n) { return std::holds_alternative<Reduce>(n.kind); };
  if (std::ranges::any_of(graph.nodes, is_reduction))
    RowFuser(graph, most_operands, device, scope).fuse();
}

}  // namespace nk::graph
