#include <algorithm>
#include <limits>

#include "core/support/hash.h"
#include "graph/passes/boxes.h"
#include "graph/passes/merge.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How many nodes back a partner is looked for, which keeps long traces linear.
constexpr std::size_t kLookBack = 48;
// For a smaller result, the launch that is saved counts for more than its memory.
constexpr std::int64_t kLeastHeldBytes = 512 << 10;

// A shader inlines the long range reduction of each sin, cos and tan, and its time to compile grows
// faster than its length. Other functions take a hundredth of that time.
constexpr std::size_t kMostTrigonometricSteps = 8;

std::size_t trigonometric_steps(const Node& node) {
  return std::ranges::count_if(element_program(node)->instructions, is_trigonometric);
}

// A Bloom filter of where the views start. Nodes merge only through views that start alike.
std::uint64_t filter_of(const std::vector<View>& views) {
  std::uint64_t bits = 0;
  for (const View& view : views)
    bits |= std::uint64_t{1} << Hash()(std::uint64_t{view.block} << 40 | view.offset) % 64;
  return bits;
}

bool has_start_of(const std::vector<View>& views, const View& a) {
  return std::ranges::any_of(
      views, [&](const View& b) { return a.offset == b.offset && a.block == b.block; });
}

bool start_alike(const std::vector<View>& these, const std::vector<View>& those) {
  return std::ranges::any_of(these, [&](const View& view) { return has_start_of(those, view); });
}

bool has_repeated_input(const Node& node) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (is_same_view(node.inputs[i], node.inputs[j])) return true;
    }
  }
  return false;
}

// Sweeps the nodes in order, merging each with the earlier ones that it can be brought next to.
class MapFuser {
 public:
  // With `siblings`, maps that merely read the same input merge too.
  MapFuser(Graph& graph, std::size_t most_operands, DeviceKind device, bool siblings)
      : nodes_(graph.nodes),
        most_operands_(most_operands),
        makes_shaders_(device == DeviceKind::wgpu),
        siblings_(siblings),
        last_reader_(graph.blocks.size(), 0),
        is_gone_(nodes_.size()),
        has_grown_(nodes_.size()) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Node& node = nodes_[i];
      for (const View& input : node.inputs) last_reader_[input.block] = i;
      if (reads_output(node.kind)) last_reader_[node.outputs[0].block] = i;
    }
    const std::vector<bool> escapes = graph.escaping_blocks();
    for (std::size_t block = 0; block < escapes.size(); ++block) {
      if (escapes[block]) last_reader_[block] = kNone;
    }
  }

  void fuse() && {
    for (; next_ < nodes_.size(); ++next_) {
      Node& node = nodes_[next_];
      if (is_map(node) && (has_small_power(node) || has_repeated_input(node))) tidy(node);
      done_.push_back(entry_for(next_));
      std::size_t place = done_.size() - 1;
      while (place != kNone && element_program(node_at(place)) != nullptr)
        place = merge_with_earlier(place);
    }
    filter_nodes(nodes_, [&](std::size_t i) {
      if (is_gone_[i]) return false;
      if (has_grown_[i] && is_map(nodes_[i])) tidy(nodes_[i]);
      return true;
    });
  }

 private:
  // A node that the sweep has passed, with what spares most searches from looking at it.
  struct Entry {
    std::size_t position;
    // Of the views through which a later node could merge with it.
    std::uint64_t filter;
    // The position of a later node that it is known to conflict with.
    std::size_t blocker = kNone;
  };

  Entry entry_for(std::size_t position) const {
    const Node& node = nodes_[position];
    if (!is_map(node))
      return {position, element_program(node) != nullptr ? filter_of(node.outputs) : 0};
    return {position, filter_of(node.outputs) | (siblings_ ? filter_of(node.inputs) : 0)};
  }
  Node& node_at(std::size_t place) const { return nodes_[done_[place].position]; }

  // Takes and gives places in `done_`: that of the merged node, or kNone.
  std::size_t merge_with_earlier(std::size_t later) {
    const Node& second = node_at(later);
    const std::uint64_t filter = filter_of(second.inputs);
    // `second` can move up to this place, and if it `is_stuck`, no further.
    std::size_t highest = later;
    bool is_stuck = false;
    for (std::size_t earlier = later; earlier-- > later - std::min(later, kLookBack);) {
      if ((done_[earlier].filter & filter) == 0 || (is_stuck && is_blocked(earlier, later)))
        continue;
      Node& first = node_at(earlier);
      if (!start_alike(second.inputs, first.outputs) &&
          !(siblings_ && start_alike(second.inputs, first.inputs) &&
            !would_hold_memory(earlier, later))) {
        continue;
      }
      if (is_too_large(first, second) || is_slow_to_compile(first, second)) continue;
      while (!is_stuck && highest > earlier + 1) is_stuck = conflict(second, node_at(--highest));
      if (is_stuck && !can_sink(earlier, later)) continue;

      const auto is_needed = [&](const View& v) { return is_read_later(v, earlier, later); };
      if (merge(first, second, std::cref(is_needed), most_operands_, siblings_))
        return settle(earlier, later, is_stuck || can_sink(earlier, later));
    }
    return kNone;
  }

  // Whether the two are sure to have too many operands, which is cheaper to tell than their order.
  bool is_too_large(const Node& first, const Node& second) const {
    if (!is_map(second)) return false;
    std::size_t count = first.inputs.size() + second.outputs.size();
    if (count + first.outputs.size() + second.inputs.size() <= most_operands_) return false;
    for (const View& view : first.outputs) {
      if (last_reader_[view.block] > next_ && !has_start_of(second.outputs, view) &&
          ++count > most_operands_) {
        return true;
      }
    }
    return std::ranges::any_of(second.inputs, [&](const View& view) {
      return !has_start_of(first.outputs, view) && !has_start_of(first.inputs, view) &&
             ++count > most_operands_;
    });
  }

  // Whether the later of two siblings would move up past a product or the like, and so keep a large
  // result waiting, as a step of a backward pass would if it ran in the forward one.
  bool would_hold_memory(std::size_t earlier, std::size_t later) {
    if (bytes_of(node_at(later).outputs[0]) < kLeastHeldBytes) return false;
    for (std::size_t between = earlier + 1; between < later; ++between) {
      if (element_program(node_at(between)) == nullptr) return !can_sink(earlier, later);
    }
    return false;
  }

  bool is_slow_to_compile(const Node& first, const Node& second) const {
    if (!makes_shaders_) return false;
    const std::size_t ours = trigonometric_steps(first);
    const std::size_t theirs = trigonometric_steps(second);
    return ours > 0 && theirs > 0 && ours + theirs > kMostTrigonometricSteps;
  }

  bool is_blocked(std::size_t earlier, std::size_t later) const {
    const std::size_t blocker = done_[earlier].blocker;
    return blocker < done_[later].position && !is_gone_[blocker];
  }

  // Whether the earlier node can move down to just before the later one.
  bool can_sink(std::size_t earlier, std::size_t later) {
    if (is_blocked(earlier, later)) return false;
    for (std::size_t between = earlier + 1; between < later; ++between) {
      if (conflict(node_at(earlier), node_at(between))) {
        done_[earlier].blocker = done_[between].position;
        return false;
      }
    }
    return true;
  }

  // Puts the merged node, which lies at `earlier`, in its place, and gives that.
  std::size_t settle(std::size_t earlier, std::size_t later, bool sinks) {
    const bool moves = sinks && earlier + 1 < later;
    if (moves) node_at(later) = std::move(node_at(earlier));
    const auto [kept, gone] = moves ? std::pair(later, earlier) : std::pair(earlier, later);
    done_[kept] = entry_for(done_[kept].position);
    has_grown_[done_[kept].position] = true;
    is_gone_[done_[gone].position] = true;
    done_.erase(done_.begin() + static_cast<std::ptrdiff_t>(gone));
    return moves ? later - 1 : earlier;
  }

  // Whether anything but the node at `consumer` reads what the node at `producer` stored there.
  bool is_read_later(const View& view, std::size_t producer, std::size_t consumer) const {
    if (last_reader_[view.block] > next_) return true;
    const auto in_block = [&](const View& other) { return other.block == view.block; };
    for (std::size_t i = producer + 1; i < done_.size(); ++i) {
      const Node& node = node_at(i);
      if (i != consumer && (std::ranges::any_of(node.inputs, in_block) ||
                            (reads_output(node.kind) && in_block(node.outputs[0])))) {
        return true;
      }
    }
    return false;
  }

  std::vector<Node>& nodes_;
  std::size_t most_operands_;
  bool makes_shaders_;
  bool siblings_;
  // By block, a position among the nodes as they were given.
  std::vector<std::size_t> last_reader_;
  std::vector<bool> is_gone_;
  std::vector<bool> has_grown_;
  std::size_t next_ = 0;
  std::vector<Entry> done_;
};

}  // namespace

void fuse_maps(Graph& graph, std::size_t most_operands, DeviceKind device) {
  // Siblings wait for the second sweep, since an extra output would keep a map out of a reduction.
  for (const bool siblings : {false, true}) MapFuser(graph, most_operands, device, siblings).fuse();
}

}  // namespace nk::graph
