#include <algorithm>

#include "graph/passes/boxes.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// Enough for both edges of three axes.
constexpr std::size_t kMostParts = 27;
// Each part is a launch, which must cost less than copying this much.
constexpr std::int64_t kLeastBytesSavedByAPart = 8 << 10;
// Parts that take turns in memory more often than this, on average, would waste cache lines.
constexpr std::int64_t kLeastRunBytes = 160;
// How many writes are checked for having changed a source, which keeps long traces linear.
constexpr std::ptrdiff_t kMostWritesChecked = 64;

bool has_step(const Program& program, Instruction::Kind kind) {
  return std::ranges::count(program.instructions, kind, &Instruction::kind) != 0;
}

bool can_be_cut(const Node& node) {
  const auto* map = std::get_if<Map>(&node.kind);
  return map != nullptr && !map->program.may_fault() &&
         !has_step(map->program, Instruction::Kind::index);
}

// The map that makes just this output, if that is a copy or a fill.
std::optional<Node> copy_in(const Node& node, std::size_t output) {
  const auto* map = std::get_if<Map>(&node.kind);
  if (map == nullptr) return std::nullopt;
  using enum Instruction::Kind;
  const Instruction* step = &map->program.instructions[map->program.outputs[output]];
  // A fill casts its scalar, but once only.
  const bool casts = step->kind == cast;
  if (casts) step = &map->program.instructions[step->args[0]];
  if (step->kind != scalar && (step->kind != input || casts)) return std::nullopt;
  Splicer splicer;
  splicer.program.outputs.push_back(splicer.splice(node, map->program.outputs[output]));
  return Node{Map{std::move(splicer.program)},
              {node.outputs[output]},
              std::move(splicer.inputs),
              std::move(splicer.scalars)};
}

// Makes `map` compute what it read from the output of `producer`.
void absorb(Node& map, const Node& producer) {
  Splicer splicer;
  for (const ValueId value : element_program(map)->outputs)
    splicer.program.outputs.push_back(splicer.splice(map, value, &producer));
  map.kind = Map{std::move(splicer.program)};
  map.inputs = std::move(splicer.inputs);
  map.scalars = std::move(splicer.scalars);
}

// One of the copies that make up an input.
struct Piece {
  Node copy;
  Meeting meeting;
};

// An input that is made of copies. Later ones come first, since they cover the earlier.
struct Assembly {
  std::size_t input;
  std::vector<Piece> pieces;

  const Piece* piece_for(const Box& part) const {
    const auto found = std::ranges::find_if(
        pieces, [&](const Piece& piece) { return piece.meeting.box.contains(part); });
    return found == pieces.end() ? nullptr : &*found;
  }
};

// The fewest boxes in a grid over `output` such that none straddles two pieces. Empty if they are
// too many, or too thin.
std::vector<Box> cut(const View& output, std::span<const Assembly> assemblies) {
  std::vector<Box> parts(1);
  for (std::size_t axis = 0; axis < output.shape.size(); ++axis) {
    std::vector<std::int64_t> bounds{0, output.shape[axis]};
    for (const Assembly& assembly : assemblies) {
      for (const auto& [copy, meeting] : assembly.pieces)
        bounds.insert(bounds.end(), {meeting.box.begin[axis], meeting.box.end[axis]});
    }
    std::ranges::sort(bounds);
    bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
    const std::int64_t count = std::ssize(bounds) - 1;
    const std::int64_t bytes =
        output.shape[axis] * std::abs(output.strides[axis]) * itemsize(output.dtype);
    if (parts.size() * count > kMostParts || (count > 1 && bytes < count * kLeastRunBytes))
      return {};
    std::vector<Box> finer;
    for (const Box& part : parts) {
      for (std::int64_t i = 0; i < count; ++i) {
        Box& box = finer.emplace_back(part);
        box.begin.push_back(bounds[i]);
        box.end.push_back(bounds[i + 1]);
      }
    }
    parts = std::move(finer);
  }
  return parts;
}

// The map over one part, reading from where the copies would have.
Node part_of(const Node& map, const Box& part, std::span<const Assembly> assemblies) {
  Node node = map;
  for_each_operand(node, [&](View& view) { view = graph::part_of(view, part); });

  for (const Assembly& assembly : assemblies) {
    const Piece& piece = *assembly.piece_for(part);
    Node copy = piece.copy;
    copy.outputs[0] = graph::part_of(map.inputs[assembly.input], part);
    for (View& source : copy.inputs) source = piece.meeting.follow(source, part);
    absorb(node, copy);
  }
  return node;
}

class Rewriter {
 public:
  Rewriter(Graph& graph, std::span<const BlockId> memories)
      : graph_(graph),
        memories_(memories),
        writes_(graph.blocks.size()),
        readers_(graph.blocks.size()) {
    // Unless every reader can do without a block, its copies would be made anyway.
    is_stored_ = graph.escaping_blocks();
    for (const Node& node : graph.nodes) {
      for (const View& input : node.inputs) {
        if (&*std::ranges::find(node.inputs, input.block, &View::block) == &input)
          ++readers_[input.block];
      }
      if (can_be_cut(node)) continue;
      for_each_operand(node, [&](const View& view) { is_stored_[view.block] = true; });
    }
  }

  // Whether anything changed.
  bool rewrite() && {
    bool has_changed = false;
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    graph_.nodes.reserve(nodes.size());
    for (Node& node : nodes) {
      if (can_be_cut(node) && add_in_parts(node)) {
        has_changed = true;
      } else {
        add(std::move(node));
      }
    }
    return has_changed;
  }

 private:
  // An output of a node that has been added.
  struct Write {
    std::size_t node;
    std::size_t output;
  };

  BlockId memory_of(BlockId block) const {
    return block < memories_.size() ? memories_[block] : block;
  }
  bool may_share(const View& a, const View& b) const {
    return a.block == b.block ? may_overlap(a, b) : memory_of(a.block) == memory_of(b.block);
  }

  // The bytes that each of its readers is credited with, for doing without a block.
  std::int64_t share_of(BlockId block) const {
    return graph_.blocks[block].bytes / readers_[block];
  }

  void add(Node node) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      writes_[memory_of(node.outputs[i].block)].push_back({graph_.nodes.size(), i});
    graph_.nodes.push_back(std::move(node));
  }

  bool may_have_changed(const View& source, std::size_t since) const {
    const std::vector<Write>& writes = writes_[memory_of(source.block)];
    for (auto write = writes.rbegin(); write != writes.rend() && write->node >= since; ++write) {
      if (write - writes.rbegin() >= kMostWritesChecked ||
          may_share(graph_.nodes[write->node].outputs[write->output], source)) {
        return true;
      }
    }
    return false;
  }

  // Empty unless copies alone have written the view, and their sources are as they were.
  std::vector<Piece> pieces_of(const View& view) const {
    const std::vector<Write>& writes = writes_[view.block];
    if (is_stored_[view.block] || writes.size() > kMostParts ||
        share_of(view.block) < kLeastBytesSavedByAPart)
      return {};
    std::vector<Piece> pieces;
    for (std::size_t i = writes.size(); i-- > 0;) {
      const auto [position, output] = writes[i];
      std::optional<Node> copy = copy_in(graph_.nodes[position], output);
      std::optional<Meeting> meeting = copy ? meet(view, copy->outputs[0]) : std::nullopt;
      if (!copy || !meeting) return {};
      if (meeting->is_empty) continue;
      for (const View& source : copy->inputs) {
        if (source.block == view.block || may_have_changed(source, position)) return {};
      }
      pieces.push_back({*std::move(copy), *std::move(meeting)});
    }
    return pieces;
  }

  // Whether a part that writes `output` could spoil what another has yet to read.
  bool overwrites(const View& output, const Assembly& assembly) const {
    return std::ranges::any_of(assembly.pieces, [&](const Piece& piece) {
      return !piece.copy.inputs.empty() && may_share(output, piece.copy.inputs[0]);
    });
  }

  bool add_in_parts(Node& map) {
    const auto bytes_of = [](const View& view) { return view.size() * itemsize(view.dtype); };

    std::vector<Assembly> assemblies;
    std::vector<Box> parts;
    std::vector<BlockId> spared;
    std::int64_t saved = 0;
    for (std::size_t i = 0; i < map.inputs.size(); ++i) {
      const View& input = map.inputs[i];
      std::vector<Piece> pieces = pieces_of(input);
      if (pieces.empty()) continue;
      const Assembly& assembly = assemblies.emplace_back(Assembly{i, std::move(pieces)});
      std::vector<Box> finer = cut(map.outputs[0], assemblies);
      const auto is_covered = [&](const Box& part) { return assembly.piece_for(part) != nullptr; };
      if (finer.empty() || !std::ranges::all_of(finer, is_covered) ||
          !runs_alike(input, assembly)) {
        assemblies.pop_back();
        continue;
      }
      parts = std::move(finer);
      if (std::ranges::count(spared, input.block) != 0) continue;
      spared.push_back(input.block);
      saved += share_of(input.block);
    }

    // An output that replaces a source waits in a temporary, which must spare more than its copy.
    std::vector<View*> deferred;
    for (View& output : map.outputs) {
      if (std::ranges::none_of(assemblies, [&](const auto& a) { return overwrites(output, a); }))
        continue;
      deferred.push_back(&output);
      saved -= 2 * bytes_of(output);
    }
    if (parts.empty() || saved < std::ssize(parts) * kLeastBytesSavedByAPart) return false;
    std::vector<Node> copies_back;
    for (View* output : deferred) {
      const View waiting{
          graph_.add_temporary(bytes_of(*output)), 0, output->dtype, output->shape,
          dense_strides(output->shape, memory_order(output->shape, output->strides))};
      writes_.emplace_back();
      is_stored_.push_back(true);
      copies_back.push_back({Map{cast_program(waiting.dtype, waiting.dtype)},
                             {std::exchange(*output, waiting)},
                             {waiting}});
    }
    for (const Box& part : parts) add(part_of(map, part, assemblies));
    for (Node& copy : copies_back) add(std::move(copy));
    return true;
  }

  // False if a copy gathers or transposes, which is better done once than by each reader.
  static bool runs_alike(const View& input, const Assembly& assembly) {
    return std::ranges::all_of(assembly.pieces, [&](const Piece& piece) {
      if (piece.copy.inputs.empty()) return true;
      const View source = piece.meeting.follow(piece.copy.inputs[0], piece.meeting.box);
      for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
        if (input.strides[axis] == 1 && std::abs(source.strides[axis]) > 1) return false;
      }
      return true;
    });
  }

  Graph& graph_;
  std::span<const BlockId> memories_;
  // By memory, in order.
  std::vector<std::vector<Write>> writes_;
  // By block, how many nodes read it.
  std::vector<int> readers_;
  std::vector<bool> is_stored_;
};

}  // namespace

void read_through_copies(Graph& graph, std::span<const BlockId> memories) {
  if (Rewriter(graph, memories).rewrite()) drop_dead_nodes(graph);
}

}  // namespace nk::graph
