#include "graph/passes/merge.h"

#include <algorithm>

#include "graph/passes/reindex.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// This bounds a fused kernel's registers and time to compile.
constexpr std::size_t kMostInstructions = 192;
// On a GPU, one thread of a team finishes a reduction while the others idle.
constexpr std::size_t kMostFinishingSteps = 32;

const Dims& index_shape(const Node& node) {
  return is_map(node) ? node.outputs[0].shape : node.inputs[0].shape;
}

bool contains(const std::vector<View>& views, const View& view) {
  return std::ranges::any_of(views, [&](const View& other) { return is_same_view(other, view); });
}

bool is_safe_to_merge(const Node& first, const Node& second) {
  // A fault must leave the outputs of later operations as they were.
  return agree_on_elements(second.outputs, first.inputs) &&
         agree_on_elements(first.outputs, second.inputs) &&
         agree_on_elements(second.outputs, first.outputs) &&
         !element_program(second)->may_fault() && !element_program(first)->may_fault();
}

// Trades the map's program, inputs and scalars for the splicer's.
void exchange(Node& map, Splicer& splicer) {
  std::swap(std::get<Map>(map.kind).program, splicer.program);
  map.inputs.swap(splicer.inputs);
  map.scalars.swap(splicer.scalars);
}

// Extends the first program where it lies, so that a chain of maps takes linear time.
bool append_map(Node& first, const Node& second, const IsNeeded& is_needed,
                std::size_t most_operands) {
  SmallVector<std::size_t, 24> stored;
  for (std::size_t i = 0; i < first.outputs.size(); ++i) {
    const View& view = first.outputs[i];
    if (!contains(second.outputs, view) && is_needed(view)) stored.push_back(i);
  }
  std::size_t operands = first.inputs.size() + stored.size() + second.outputs.size();
  for (const View& input : second.inputs) {
    if (!contains(first.outputs, input) && !contains(first.inputs, input)) ++operands;
    if (operands > most_operands) break;
  }
  if (operands > most_operands || !is_safe_to_merge(first, second)) return false;

  const std::size_t instruction_count = element_program(first)->instructions.size();
  const std::size_t input_count = first.inputs.size();
  const std::size_t scalar_count = first.scalars.size();
  Splicer splicer;
  exchange(first, splicer);
  SmallVector<ValueId, 2> values;
  for (const ValueId value : element_program(second)->outputs)
    values.push_back(splicer.append(second, value, first.outputs));

  const bool is_merged = fits(splicer);
  if (is_merged) {
    for (std::size_t i = 0; i < stored.size(); ++i) {
      values.push_back(splicer.program.outputs[stored[i]]);
      if (stored[i] != i) first.outputs[i] = std::move(first.outputs[stored[i]]);
    }
    splicer.program.outputs = std::move(values);
    first.outputs.resize(stored.size());
    first.outputs.insert(first.outputs.begin(), second.outputs.begin(), second.outputs.end());
  } else {
    splicer.program.instructions.resize(instruction_count, {});
    splicer.inputs.resize(input_count);
    splicer.scalars.resize(scalar_count);
  }
  exchange(first, splicer);
  return is_merged;
}

bool append_reduction(Node& first, const Node& second, const IsNeeded& is_needed,
                      std::size_t most_operands) {
  if (std::ranges::any_of(first.outputs, std::cref(is_needed)) || !is_safe_to_merge(first, second))
    return false;
  Reduce reduce = std::get<Reduce>(second.kind);
  Splicer splicer;
  splicer.program.outputs.push_back(splicer.splice(second, reduce.element.outputs[0], &first));
  for (Instruction& instruction : reduce.finish.instructions) {
    if (instruction.kind == Instruction::Kind::scalar)
      instruction.args[0] = splicer.add_scalar(second.scalars[instruction.args[0]]);
  }
  const bool has_index = std::ranges::count(splicer.program.instructions, Instruction::Kind::index,
                                            &Instruction::kind) != 0;
  const bool reads_output = std::ranges::any_of(
      splicer.inputs, [&](const View& v) { return may_overlap(v, second.outputs[0]); });
  if (splicer.inputs.empty() || has_index || reads_output || !fits(splicer) ||
      splicer.inputs.size() + second.outputs.size() > most_operands) {
    return false;
  }
  reduce.element = std::move(splicer.program);
  first = {std::move(reduce), second.outputs, std::move(splicer.inputs),
           std::move(splicer.scalars)};
  return true;
}

// Makes the reduction's last steps those of a map that reads nothing but its result.
bool append_to_finish(Node& first, const Node& second, const IsNeeded& is_needed) {
  Reduce& reduce = std::get<Reduce>(first.kind);
  if (!is_map(second) || second.inputs.size() != 1 || second.outputs.size() != 1 ||
      gives_position(reduce.reduction) || reduces_mask(first)) {
    return false;
  }
  const Program& program = *element_program(second);
  const std::optional<Node> map = reindex(second, second.inputs[0], first.outputs[0]);
  if (!map || program.may_fault() || program.has(Instruction::Kind::index) ||
      reduce.finish.instructions.size() + program.instructions.size() > kMostFinishingSteps) {
    return false;
  }
  const View& output = map->outputs[0];
  if ((!is_same_view(output, first.outputs[0]) && is_needed(first.outputs[0])) ||
      std::ranges::any_of(first.inputs, [&](const View& v) { return may_overlap(v, output); })) {
    return false;
  }
  Splicer splicer;
  splicer.program = std::move(reduce.finish);
  splicer.scalars = std::move(first.scalars);
  splicer.program.outputs = {splicer.append(*map, program.outputs[0], first.outputs)};
  reduce.finish = std::move(splicer.program);
  first.scalars = std::move(splicer.scalars);
  first.outputs[0] = output;
  return true;
}

}  // namespace

bool agree_on_elements(const std::vector<View>& written, const std::vector<View>& others) {
  return std::ranges::all_of(written, [&](const View& a) {
    return std::ranges::all_of(others, [&](const View& b) {
      return a.block != b.block || is_same_view(a, b) || !may_overlap(a, b);
    });
  });
}

bool fits(const Splicer& splicer) {
  const auto& steps = splicer.program.instructions;
  // A constant takes neither a register nor a parameter.
  const auto constants = [&] {
    return std::ranges::count(steps, Instruction::Kind::constant, &Instruction::kind);
  };
  return splicer.scalars.size() <= kMostScalars &&
         (steps.size() <= kMostInstructions || steps.size() - constants() <= kMostInstructions);
}

bool merge(Node& first, const Node& second, const IsNeeded& is_needed, std::size_t most_operands,
           bool siblings) {
  if (!is_map(first)) return append_to_finish(first, second, is_needed);
  const auto append = [&](Node& a, const Node& b) {
    return index_shape(a) == index_shape(b) &&
           (is_map(b) ? append_map : append_reduction)(a, b, is_needed, most_operands);
  };
  // The first data that the two share decides how their index spaces are brought into line.
  for (const View& read : second.inputs) {
    for (const View& written : first.outputs) {
      if (written.block != read.block || written.offset != read.offset) continue;
      if (is_same_view(written, read)) return append(first, second);
      if (std::optional<Node> moved = reindex(first, written, read)) {
        if (!append(*moved, second)) return false;
        first = *std::move(moved);
        return true;
      }
      if (!is_map(second)) continue;
      if (const std::optional<Node> moved = reindex(second, read, written))
        return append(first, *moved);
    }
    if (siblings && is_map(second) && contains(first.inputs, read)) return append(first, second);
  }
  return false;
}

void tidy(Node& map) {
  Splicer splicer;
  splicer.inputs.reserve(map.inputs.size());
  splicer.scalars.reserve(map.scalars.size());
  for (const ValueId value : element_program(map)->outputs)
    splicer.program.outputs.push_back(splicer.splice(map, value));
  exchange(map, splicer);
}

}  // namespace nk::graph
