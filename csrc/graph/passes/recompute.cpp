#include <algorithm>
#include <optional>

#include "graph/passes/merge.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// Counting loads, scalars and casts. So few cost less than a store and a load from memory.
constexpr std::size_t kMostSteps = 8;

// Finds a short map that gives one output of a map from its other outputs.
class Recipe {
 public:
  // `sources` are the positions of the outputs that it may read.
  Recipe(const Node& map, std::span<const std::size_t> sources)
      : map_(map), program_(*element_program(map)), sources_(sources) {}

  std::optional<Node> find(std::size_t output) && {
    const std::optional<ValueId> value = copy(program_.outputs[output], 0);
    if (!value || steps_.instructions.size() > kMostSteps) return std::nullopt;
    steps_.outputs.push_back(*value);
    Node node{Map{std::move(steps_)}, {map_.outputs[output]}, std::move(inputs_), map_.scalars};
    tidy(node);
    return node;
  }

 private:
  std::optional<ValueId> copy(ValueId value, std::size_t depth) {
    using enum Instruction::Kind;
    Instruction step = program_.instructions[value];
    for (const std::size_t source : sources_) {
      if (program_.outputs[source] != value) continue;
      inputs_.push_back(map_.outputs[source]);
      return steps_.input(inputs_.size() - 1, step.dtype);
    }
    if (step.kind == input || step.kind == index || is_elementary_function(step) ||
        depth + steps_.instructions.size() > kMostSteps) {
      return std::nullopt;
    }
    for (int i = 0; i < value_arg_count(step); ++i) {
      const std::optional<ValueId> argument = copy(step.args[i], depth + 1);
      if (!argument) return std::nullopt;
      step.args[i] = *argument;
    }
    steps_.instructions.push_back(step);
    return static_cast<ValueId>(steps_.instructions.size() - 1);
  }

  const Node& map_;
  const Program& program_;
  std::span<const std::size_t> sources_;
  Program steps_;
  std::vector<View> inputs_;
};

class Recomputer {
 public:
  Recomputer(Graph& graph, std::size_t most_operands)
      : nodes_(graph.nodes),
        most_operands_(most_operands),
        writers_(graph.writer_counts()),
        escapes_(graph.escaping_blocks()),
        reads_(graph.blocks.size()),
        last_writer_(graph.blocks.size()) {
    for (const Node& node : nodes_) count_reads(node, 1);
  }

  void run() && {
    for (Node& node : nodes_) {
      // A success reorders the inputs.
      for (std::size_t i = 0; std::holds_alternative<Map>(node.kind) && i < node.inputs.size();)
        i = recompute(node, node.inputs[i]) ? 0 : i + 1;
      for (const View& output : node.outputs) last_writer_[output.block] = &node;
    }
  }

 private:
  void count_reads(const Node& node, int change) {
    for (const View& input : node.inputs) reads_[input.block] += change;
  }

  bool recompute(Node& reader, const View& input) {
    const Node* producer = last_writer_[input.block];
    if (producer == nullptr || producer->outputs.size() == 1 ||
        !std::holds_alternative<Map>(producer->kind) || escapes_[input.block] ||
        writers_[input.block] != 1 || reads_[input.block] != 1) {
      return false;
    }
    const auto is_input = [&](const View& view) { return is_same_view(view, input); };
    const auto output = std::ranges::find_if(producer->outputs, is_input);
    if (output == producer->outputs.end()) return false;
    std::vector<std::size_t> sources;
    for (std::size_t i = 0; i < producer->outputs.size(); ++i) {
      const BlockId block = producer->outputs[i].block;
      const bool is_stored = escapes_[block] || reads_[block] > 0;
      if (block != input.block && is_stored && last_writer_[block] == producer)
        sources.push_back(i);
    }
    std::optional<Node> merged =
        Recipe(*producer, sources).find(output - producer->outputs.begin());
    const auto is_needed = [](const View&) { return false; };
    if (!merged || !merge(*merged, reader, is_needed, most_operands_, false) ||
        merged->inputs.size() > reader.inputs.size()) {
      return false;
    }
    tidy(*merged);
    count_reads(reader, -1);
    reader = *std::move(merged);
    count_reads(reader, 1);
    return true;
  }

  std::vector<Node>& nodes_;
  std::size_t most_operands_;
  // These are by block.
  std::vector<int> writers_;
  std::vector<bool> escapes_;
  std::vector<int> reads_;
  std::vector<const Node*> last_writer_;
};

}  // namespace

void recompute_cheap_outputs(Graph& graph, std::size_t most_operands) {
  Recomputer(graph, most_operands).run();
}

}  // namespace nk::graph
