#include <algorithm>

#include "graph/passes/merge.h"
#include "graph/passes/passes.h"
#include "graph/passes/pending_copies.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// How many nodes ahead a write is looked for, which keeps long traces linear.
constexpr std::size_t kLookAheadForWrites = 128;
// A write to the caller's memory waits for no more kernels than this, so an interrupt loses little.
constexpr std::size_t kMostKernelsWaited = 32;

bool is_in_place(const Pieces& pieces) { return pieces.size() == 1 && pieces[0].copy == nullptr; }

// Sweeps the nodes in order. Each copy or fill is put off until something needs its target in
// memory or changes its source, and is dropped if that never comes.
class CopyForwarder {
 public:
  CopyForwarder(Plan& plan, const Setting& setting)
      : graph_(plan.graph),
        setting_(setting),
        uses_(block_uses(graph_)),
        last_plain_read_(graph_.blocks.size()),
        nodes_(std::exchange(graph_.nodes, {})),
        reader_(plan, setting),
        pending_(graph_, setting, reader_) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (is_movable_map(nodes_[i])) continue;
      for_each_block_read(nodes_[i], [&](BlockId block) { last_plain_read_[block] = i; });
    }
    graph_.nodes.reserve(nodes_.size());
  }

  void run() && {
    for (; now_ < nodes_.size(); ++now_) {
      Node& node = nodes_[now_];
      const std::size_t kernels_before = kernel_count_;
      SmallVector<BlockId, 24> read;
      for_each_block_read(node, [&](BlockId block) { read.push_back(block); });
      if (!is_movable_map(node)) {
        add_other(std::move(node));
      } else if (!put_off_copies(node)) {
        add_map(std::move(node));
      }
      for (const BlockId block : read) --uses_[block].readers;
      drop_unread();
      if (kernel_count_ == kernels_before) continue;
      pending_.make_if([&](const Copy& copy) { return wastes_memory(copy); });
      if (kernel_count_ / kMostKernelsWaited > kernels_before / kMostKernelsWaited)
        make_callers_copies();
    }
    pending_.make_if([](const Copy&) { return true; });
  }

 private:
  // The blocks that this pass adds are never read by a later node of the given ones.
  BlockUse use_of(BlockId block) const { return block < uses_.size() ? uses_[block] : BlockUse(); }
  bool is_callers(const View& view) const { return belongs_to_caller(graph_.blocks[view.block]); }

  void drop_unread() {
    pending_.drop_if([&](const Copy& copy) {
      const BlockUse& use = uses_[copy.target.block];
      return !use.escapes && use.last_read <= now_;
    });
  }

  // Whether one of the next nodes, up to position `last`, has such an output.
  template <class Test>
  bool is_written_soon(std::size_t last, Test test) const {
    for (std::size_t i = now_ + 1; i <= std::min(last, now_ + kLookAheadForWrites); ++i) {
      if (std::ranges::any_of(nodes_[i].outputs, test)) return true;
    }
    return false;
  }

  // True if nothing is left of the map.
  bool put_off_copies(Node& map) {
    if (map.outputs.size() == 1) {
      const std::optional<Copy> copy = Copy::in(map, 0);
      return copy && put_off(*copy);
    }
    for (std::size_t i = 0; i < map.outputs.size(); ++i) {
      const std::optional<Copy> copy = Copy::in(map, i);
      if (!copy || !is_better_apart(*copy, map) || !put_off(*copy)) continue;
      map.outputs.erase(map.outputs.begin() + static_cast<std::ptrdiff_t>(i));
      std::get<Map>(map.kind).program.outputs.erase_at(i);
      tidy(map);
      return put_off_copies(map);
    }
    return false;
  }

  // Whether only maps read the target, and before the source changes.
  bool may_never_be_made(const Copy& copy) const {
    const BlockUse& use = uses_[copy.target.block];
    const auto changes_source = [&](const View& v) { return setting_.may_share(copy.source, v); };
    return !use.escapes && last_plain_read_[copy.target.block] <= now_ &&
           (copy.fill || !is_written_soon(std::max(use.last_read, now_ + 1) - 1, changes_source));
  }

  // Whether a copy that was fused with other work can go before that, and gains by it.
  bool is_better_apart(const Copy& copy, const Node& map) const {
    return std::ranges::count(map.inputs, copy.target.block, &View::block) == 0 &&
           (copy.fill || !setting_.writes_to(map, copy.source)) && may_never_be_made(copy);
  }

  // Whether a later node overwrites most of it, as a stencil does to a copy of its grid.
  bool is_mostly_replaced(const View& target) const {
    return is_written_soon(uses_[target.block].last_write(), [&](const View& view) {
      return may_overlap(view, target) && 2 * bytes_of(view) > bytes_of(target);
    });
  }

  bool put_off(Copy copy) {
    const View& target = copy.target;
    copy.is_replaced = is_written_soon(uses_[target.block].last_write(),
                                       [&](const View& v) { return is_same_view(v, target); });
    if (is_callers(target) && !copy.is_replaced && !is_mostly_replaced(target)) return false;
    if (!copy.fill && setting_.may_share(copy.source, target)) return false;
    std::vector<Copy> parts = composed(copy);
    if (parts.empty()) {
      if (!copy.fill) pending_.prepare_to_read(copy.source);
      parts.push_back(copy);
    }
    pending_.prepare_to_write(target, true);
    for (Copy& part : parts) pending_.add(std::move(part));
    return true;
  }

  // A copy of pending copies, as copies of their sources. Empty if it is not that.
  std::vector<Copy> composed(const Copy& copy) const {
    const std::optional<Pieces> pieces = copy.fill ? std::nullopt : pending_.pieces_of(copy.source);
    if (!pieces) return {};
    std::vector<Copy> parts;
    for (const auto& [box, source, earlier] : *pieces) {
      if (earlier == nullptr || (!earlier->fill && setting_.may_share(source, copy.target)))
        return {};
      parts.push_back({part_of(copy.target, box), source, earlier->fill, copy.is_replaced});
    }
    return parts;
  }

  // Takes from a map the outputs that only repeat another, as copies of that one.
  std::vector<Copy> take_repeats(Node& map) const {
    std::vector<Copy> repeats;
    auto& values = std::get<Map>(map.kind).program.outputs;
    for (std::size_t i = values.size(); i-- > 0;) {
      for (std::size_t other = 0; other < values.size(); ++other) {
        if (other == i || values[other] != values[i]) continue;
        const Copy copy{map.outputs[i], map.outputs[other]};
        if (!may_never_be_made(copy) || runs_across(copy.source, copy.target)) continue;
        repeats.insert(repeats.begin(), copy);
        map.outputs.erase(map.outputs.begin() + static_cast<std::ptrdiff_t>(i));
        values.erase_at(i);
        break;
      }
    }
    return repeats;
  }

  void add_map(Node map) {
    std::vector<Copy> later_copies = take_repeats(map);
    if (!pending_.all().empty()) {
      for (const View& input : map.inputs) {
        const std::optional<Pieces> pieces = pending_.pieces_of(input);
        if (!pieces || !run_like(*pieces, input)) pending_.prepare_to_read(input);
      }
      // Failing all else, only copies of whole inputs are read through, and then none.
      for (int attempt = 0; !read_through(map, later_copies); ++attempt) {
        for (const View& input : map.inputs) {
          const std::optional<Pieces> pieces = pending_.pieces_of(input);
          if (attempt > 0 || !pieces || pieces->size() > 1) pending_.prepare_to_read(input);
        }
      }
    }
    add(std::move(map), true);
    drop_unread();
    for (const Copy& copy : later_copies) {
      if (put_off(copy)) continue;
      pending_.prepare_to_read(copy.source);
      add(copy.node(), true);
    }
  }

  // Has the map read the sources of pending copies, unless that costs more than it saves.
  bool read_through(Node& map, std::vector<Copy>& later_copies) {
    std::vector<Pieces> inputs;
    for (const View& input : map.inputs) {
      std::optional<Pieces> pieces = pending_.pieces_of(input);
      if (!pieces) return false;
      inputs.push_back(*std::move(pieces));
    }
    if (std::ranges::all_of(inputs, is_in_place)) return true;

    Node node = reader_.read(map, inputs);
    std::optional<std::int64_t> cost = extra_bytes(node, setting_);
    if (!cost) return false;
    // An output that would replace a source goes to a temporary, and is copied back. In a loop,
    // the next turn reads it there, and so the two take turns.
    std::vector<View*> detours;
    for (View& output : node.outputs) {
      if (!overwrites_source(output, inputs)) continue;
      detours.push_back(&output);
      *cost += bytes_of(output) + launch_bytes(setting_);
    }
    if (saving(inputs) < *cost) return false;
    for (View* output : detours) {
      const View waiting{
          graph_.add_temporary(bytes_of(*output)), 0, output->dtype, output->shape,
          dense_strides(output->shape, memory_order(output->shape, output->strides))};
      later_copies.insert(later_copies.begin(), {std::exchange(*output, waiting), waiting});
    }
    if (is_map(node)) tidy(node);
    map = std::move(node);
    return true;
  }

  bool overwrites_source(const View& output, const std::vector<Pieces>& inputs) const {
    const auto is_overwritten = [&](const Piece& piece) {
      return piece.copy != nullptr && !piece.copy->fill &&
             setting_.may_share(piece.source, output) &&
             !is_same_view(piece.source, part_of(output, piece.box));
    };
    return std::ranges::any_of(
        inputs, [&](const Pieces& pieces) { return std::ranges::any_of(pieces, is_overwritten); });
  }

  // This reader's share of the copies that may never have to be made.
  std::int64_t saving(const std::vector<Pieces>& inputs) const {
    std::vector<const Copy*> counted{nullptr};
    std::int64_t saved = 0;
    for (const Pieces& pieces : inputs) {
      for (const Piece& piece : pieces) {
        if (std::ranges::count(counted, piece.copy) != 0) continue;
        const Copy& copy = *counted.emplace_back(piece.copy);
        const BlockUse& use = uses_[copy.target.block];
        const std::int64_t bytes = bytes_of(copy.target) + launch_bytes(setting_);
        if (copy.is_replaced) {
          saved += bytes;
        } else if (!use.escapes && last_plain_read_[copy.target.block] <= now_) {
          saved += bytes / std::max(use.readers, 1);
        }
      }
    }
    return saved;
  }

  // Any kind can read a copy's source in its place, if the two are laid out alike.
  void add_other(Node node) {
    for (std::size_t i = 0; !pending_.all().empty() && i < node.inputs.size(); ++i) {
      View& input = node.inputs[i];
      const View reached = footprint(node, i);
      const std::optional<Pieces> pieces = pending_.pieces_of(reached);
      if (pieces && pieces->size() == 1) {
        const auto& [box, source, copy] = pieces->front();
        View moved = reached;
        moved.block = source.block;
        moved.offset = source.offset;
        if (copy != nullptr && !copy->fill && is_same_view(moved, source) &&
            !setting_.writes_to(node, source)) {
          input.block = source.block;
          input.offset = source.offset;
          continue;
        }
      }
      pending_.prepare_to_read(reached);
    }
    if (may_fault(node.kind)) make_callers_copies();
    add(std::move(node), false);
  }

  void make_callers_copies() {
    pending_.make_if([&](const Copy& copy) { return is_callers(copy.target); });
  }

  void add(Node node, bool replaces_outputs) {
    for (const View& output : node.outputs) pending_.prepare_to_write(output, replaces_outputs);
    graph_.nodes.push_back(std::move(node));
    ++kernel_count_;
  }

  // Whether to wait longer would keep a temporary alive for no gain, or for a small part of it.
  bool wastes_memory(const Copy& copy) const {
    if (copy.fill || copy.is_replaced) return false;
    const BlockId block = copy.source.block;
    if (uses_[copy.target.block].escapes) return true;
    if (use_of(block).escapes || use_of(block).last > now_) return false;
    std::int64_t wanted = 0;
    for (const Copy& other : pending_.all()) {
      if (!other.fill && other.source.block == block) wanted += bytes_of(other.target);
    }
    return 2 * wanted < graph_.blocks[block].bytes;
  }

  Graph& graph_;
  const Setting& setting_;
  // Of the nodes as they were given. `readers` counts those yet to come.
  std::vector<BlockUse> uses_;
  // By block, the last reader that cannot take pieces.
  std::vector<std::size_t> last_plain_read_;
  std::vector<Node> nodes_;
  PieceReader reader_;
  PendingCopies pending_;
  std::size_t now_ = 0;
  std::size_t kernel_count_ = 0;
};

}  // namespace

void read_through_copies(Plan& plan, const Setting& setting) {
  CopyForwarder(plan, setting).run();
  drop_dead_nodes(plan.graph);
}

}  // namespace nk::graph
