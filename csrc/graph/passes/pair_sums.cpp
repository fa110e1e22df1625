#include <algorithm>
#include <optional>
#include <span>

#include "core/dtype_visit.h"
#include "core/operations/sum_pairs.h"
#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

using Kind = Instruction::Kind;

// How many nodes back a partner is looked for, which keeps long traces linear.
constexpr std::size_t kPairLookBack = 16;

const Reduce& reduce_of(const Node& node) { return std::get<Reduce>(node.kind); }

DType accumulator_of(const Node& node) {
  const Program& element = reduce_of(node).element;
  return element.dtype_of(element.outputs[0]);
}

std::int64_t term_count(const Node& node) { return node.inputs[0].size() / node.outputs[0].size(); }

bool can_be_paired(const Node& node) {
  const auto* reduce = std::get_if<Reduce>(&node.kind);
  return reduce != nullptr && reduce->reduction == Reduction::sum && node.outputs.size() == 1 &&
         is_float(accumulator_of(node)) && !reduce->element.may_fault() &&
         term_count(node) >= kLeastPairedTerms;
}

bool are_alike(const Node& a, const Node& b) {
  return can_be_paired(a) && can_be_paired(b) && accumulator_of(a) == accumulator_of(b) &&
         a.inputs[0].shape == b.inputs[0].shape && a.outputs[0].shape == b.outputs[0].shape;
}

// Appends the node's last steps to `finish`, reading the accumulator from input `operand`.
void append_finish(Program& finish, const Node& node, ValueId operand, Splicer& splicer) {
  const Program& own = reduce_of(node).finish;
  const auto start = static_cast<ValueId>(finish.instructions.size());
  for (Instruction instruction : own.instructions) {
    ValueId& first = instruction.args[0];
    if (instruction.kind == Kind::input) first = operand;
    if (instruction.kind == Kind::scalar) first = splicer.add_scalar(node.scalars[first]);
    for (int i = 0; i < value_arg_count(instruction); ++i) instruction.args[i] += start;
    finish.instructions.push_back(instruction);
  }
  finish.outputs.push_back(start + own.outputs[0]);
}

std::optional<Node> paired(const Node& first, const Node& second, Splicer& splicer,
                           Program finish) {
  append_finish(finish, second, 1, splicer);
  const std::vector outputs{first.outputs[0], second.outputs[0]};
  const auto is_written = [&](const View& view) {
    return may_overlap(view, outputs[0]) || may_overlap(view, outputs[1]);
  };
  if (splicer.inputs.empty() || may_overlap(outputs[0], outputs[1]) ||
      std::ranges::any_of(splicer.inputs, is_written)) {
    return std::nullopt;
  }
  return Node{Reduce{Reduction::sum, std::move(splicer.program), std::move(finish)}, outputs,
              std::move(splicer.inputs), std::move(splicer.scalars)};
}

// Whether the sum is divided by its number of terms, and nothing more.
bool is_mean(const Node& node) {
  const DType dtype = accumulator_of(node);
  const Program& finish = reduce_of(node).finish;
  const Instruction& last = finish.instructions[finish.outputs[0]];
  if (last.kind != Kind::apply || last.op != ScalarOp::divide) return false;
  const Instruction& divisor = finish.instructions[last.args[1]];
  const ScalarBits wanted = float_bits(dtype, static_cast<double>(term_count(node)));
  return finish.instructions[last.args[0]].kind == Kind::input && divisor.kind == Kind::scalar &&
         node.scalars[divisor.args[0]].is_constant() &&
         node.scalars[divisor.args[0]].bits == wanted.bits;
}

// A mean, and the sum of the squared deviations from it.
std::optional<Node> as_moments(const Node& first, const Node& second) {
  const Program& element = reduce_of(second).element;
  const Instruction& root = element.instructions[element.outputs[0]];
  const bool is_square =
      root.kind == Kind::apply && (root.op == ScalarOp::square ||
                                   (root.op == ScalarOp::multiply && root.args[0] == root.args[1]));
  if (!is_square || !is_mean(first)) return std::nullopt;
  const Instruction& deviation = element.instructions[root.args[0]];
  if (deviation.kind != Kind::apply || deviation.op != ScalarOp::subtract) return std::nullopt;

  const Instruction& centre = element.instructions[deviation.args[1]];
  View means = first.outputs[0];
  means.shape = first.inputs[0].shape;
  means.strides.resize(means.shape.size(), 0);
  if (centre.kind != Kind::input || !is_same_view(second.inputs[centre.args[0]], means)) {
    return std::nullopt;
  }
  Splicer splicer;
  const ValueId value = splicer.splice(first, reduce_of(first).element.outputs[0]);
  if (splicer.splice(second, deviation.args[0]) != value) return std::nullopt;
  splicer.program.outputs.push_back(value);
  return paired(first, second, splicer, cast_program(means.dtype, means.dtype));
}

// Two sums that read the same array.
std::optional<Node> as_siblings(const Node& first, const Node& second) {
  const auto is_shared = [&](const View& view) { return is_same_view(view, first.inputs[0]); };
  if (std::ranges::none_of(second.inputs, is_shared)) return std::nullopt;
  Splicer splicer;
  for (const Node* node : {&first, &second}) {
    splicer.program.outputs.push_back(splicer.splice(*node, reduce_of(*node).element.outputs[0]));
  }
  Program finish;
  append_finish(finish, first, 0, splicer);
  return paired(first, second, splicer, std::move(finish));
}

// Moves `node` up into one of the nodes before it, if it can.
bool join_earlier(std::span<Node> earlier, const Node& node, auto pair_up,
                  std::size_t most_operands) {
  for (std::size_t back = 1; back <= std::min(earlier.size(), kPairLookBack); ++back) {
    Node& other = earlier[earlier.size() - back];
    std::optional<Node> pair = are_alike(other, node) ? pair_up(other, node) : std::nullopt;
    if (pair && pair->inputs.size() + pair->outputs.size() <= most_operands) {
      other = *std::move(pair);
      return true;
    }
    if (conflict(other, node)) break;
  }
  return false;
}

}  // namespace

void pair_sums(Graph& graph, std::size_t most_operands) {
  // Moments go first, since a mean may have a sibling too.
  for (const auto pair_up : {as_moments, as_siblings}) {
    std::size_t kept = 0;
    filter_nodes(graph.nodes, [&](std::size_t i) {
      const Node& node = graph.nodes[i];
      if (can_be_paired(node) &&
          join_earlier(std::span(graph.nodes).first(kept), node, pair_up, most_operands)) {
        return false;
      }
      ++kept;
      return true;
    });
  }
}

}  // namespace nk::graph
