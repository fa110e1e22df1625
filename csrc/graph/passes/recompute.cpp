#include <algorithm>
#include <optional>

#include "core/operations/program_copier.h"
#include "graph/passes/merge.h"
#include "graph/passes/passes.h"
#include "graph/passes/row_space.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// From this size on, a value has left the CPU's nearer caches by the time that it is read.
constexpr std::int64_t kLeastEvictedBytes = 256 << 10;

using Positions = SmallVector<std::size_t, 8>;

// The map that gives the `wanted` outputs of another, from its `sources` outputs and its inputs.
// Nothing if it would need an input that is no longer intact.
std::optional<Node> recipe_for(const Node& map, const Positions& wanted, const Positions& sources,
                               const std::function<bool(const View&)>& is_intact) {
  const Program& program = *element_program(map);
  Node recipe{Map{}, {}, {}, map.scalars};
  bool has_inputs = true;
  ProgramCopier copier(program, [&](ValueId value) -> std::optional<std::size_t> {
    const auto* source =
        std::ranges::find(sources, value, [&](std::size_t i) { return program.outputs[i]; });
    const Instruction& step = program.instructions[value];
    if (source != sources.end()) {
      recipe.inputs.push_back(map.outputs[*source]);
    } else if (step.kind == Instruction::Kind::input) {
      has_inputs &= is_intact(recipe.inputs.emplace_back(map.inputs[step.args[0]]));
    } else {
      return std::nullopt;
    }
    return recipe.inputs.size() - 1;
  });
  for (const std::size_t output : wanted) {
    copier.program.outputs.push_back(copier.copy(program.outputs[output]));
    recipe.outputs.push_back(map.outputs[output]);
  }
  if (!has_inputs) return std::nullopt;
  recipe.kind = Map{std::move(copier.program)};
  tidy(recipe);
  return recipe;
}

int reads_of(const Node& node, BlockId block) {
  return static_cast<int>(std::ranges::count(node.inputs, block, &View::block));
}

class Recomputer {
 public:
  Recomputer(Graph& graph, std::size_t most_operands, DeviceKind device)
      : graph_(graph),
        most_operands_(most_operands),
        device_(device),
        writers_(graph.writer_counts()),
        escapes_(graph.escaping_blocks()),
        reads_(graph.blocks.size()),
        last_writer_(graph.blocks.size()) {
    for (const Node& node : graph.nodes) count_reads(node, 1);
  }

  void run() && {
    for (Node& node : graph_.nodes) {
      // A success reorders the inputs.
      for (std::size_t i = 0; is_map(node) && i < node.inputs.size();)
        i = spare(node, node.inputs[i].block) ? 0 : i + 1;
      for (const View& output : node.outputs) last_writer_[output.block] = &node;
    }
  }

 private:
  void count_reads(const Node& node, int change) {
    for (const View& input : node.inputs) reads_[input.block] += change;
  }

  bool is_only_for(const Node& reader, BlockId block) const {
    return !escapes_[block] && writers_[block] == 1 && reads_[block] > 0 &&
           reads_[block] == reads_of(reader, block);
  }

  // Tries all that the block's producer stores for this reader, since they may share steps and
  // inputs, and then the block alone.
  bool spare(Node& reader, BlockId block) {
    const Node* producer = last_writer_[block];
    if (producer == nullptr || producer->outputs.size() == 1 || !is_movable_map(*producer) ||
        !is_only_for(reader, block)) {
      return false;
    }
    Positions all;
    std::size_t own = 0;
    for (std::size_t i = 0; i < producer->outputs.size(); ++i) {
      if (is_only_for(reader, producer->outputs[i].block)) all.push_back(i);
      if (producer->outputs[i].block == block) own = i;
    }
    return (all.size() > 1 && own == all[0] && recompute(reader, *producer, all)) ||
           recompute(reader, *producer, {own});
  }

  bool recompute(Node& reader, const Node& producer, const Positions& wanted) {
    Positions sources;
    for (std::size_t i = 0; i < producer.outputs.size(); ++i) {
      const BlockId block = producer.outputs[i].block;
      const bool is_stored = escapes_[block] || reads_[block] > 0;
      if (std::ranges::count(wanted, i) == 0 && is_stored && last_writer_[block] == &producer)
        sources.push_back(i);
    }
    const auto is_intact = [&](const View& input) {
      return last_writer_[input.block] == nullptr || last_writer_[input.block] < &producer;
    };
    std::optional<Node> recipe = recipe_for(producer, wanted, sources, std::cref(is_intact));
    if (!recipe || !pays(*recipe, producer, reader)) return false;
    Node merged = *std::move(recipe);
    const auto is_needed = [](const View&) { return false; };
    if (!merge(merged, reader, is_needed, most_operands_, false)) return false;
    tidy(merged);
    const auto is_still_read = [&](std::size_t i) {
      return reads_of(merged, producer.outputs[i].block) > 0;
    };
    if (std::ranges::any_of(wanted, is_still_read)) return false;
    count_reads(reader, -1);
    reader = std::move(merged);
    count_reads(reader, 1);
    return true;
  }

  // Whether the recipe takes no more memory than its outputs did, and less time.
  bool pays(const Node& recipe, const Node& producer, const Node& reader) const {
    std::int64_t stored = 0;
    for (const View& output : recipe.outputs) stored += distinct_bytes(output);
    std::int64_t held = 0;
    std::int64_t saved_traffic = 2 * stored;
    for (const View& input : recipe.inputs) {
      const auto is_input = [&](const View& view) { return is_same_view(view, input); };
      if (std::ranges::any_of(reader.inputs, is_input)) continue;
      saved_traffic -= distinct_bytes(input);
      if (escapes_[input.block]) continue;
      held += graph_.blocks[input.block].bytes;
      // With one reader, a later pass might have kept it out of memory.
      if (reads_[input.block] == reads_of(producer, input.block))
        saved_traffic -= distinct_bytes(input);
    }
    if (held > stored || saved_traffic <= 0) return false;
    const View& first = recipe.outputs[0];
    const bool is_cached = device_ == DeviceKind::cpu && stored < kLeastEvictedBytes;
    // Arithmetic is on 4 bytes at least.
    const std::int64_t access = first.size() * std::max<std::int64_t>(itemsize(first.dtype), 4);
    return work_of(*element_program(recipe)) <=
           std::max(kNegligibleWork, is_cached ? 0 : kWorkOfAnAccess * saved_traffic / access);
  }

  Graph& graph_;
  std::size_t most_operands_;
  DeviceKind device_;
  // These are by block.
  std::vector<int> writers_;
  std::vector<bool> escapes_;
  std::vector<int> reads_;
  std::vector<const Node*> last_writer_;
};

}  // namespace

void recompute_cheap_outputs(Graph& graph, std::size_t most_operands, DeviceKind device) {
  Recomputer(graph, most_operands, device).run();
}

}  // namespace nk::graph
