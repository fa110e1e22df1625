#include <algorithm>
#include <optional>

#include "graph/passes/passes.h"
#include "graph/passes/splicer.h"

namespace nk::graph {
namespace {

// The complex numbers of which `part` holds one part each, if they lie in step with those of
// `known`, and within their span.
std::optional<View> numbers_around(const View& part, const View& known) {
  if (part.dtype != real_dtype(known.dtype) || part.size() == 0) return std::nullopt;
  View whole = part;
  whole.dtype = known.dtype;
  const std::int64_t distance = part.offset - known.offset;
  if (distance % itemsize(part.dtype) != 0) return std::nullopt;
  if (distance % itemsize(known.dtype) != 0) whole.offset -= itemsize(part.dtype);
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1 && part.strides[axis] % 2 != 0) return std::nullopt;
    whole.strides[axis] /= 2;
  }
  const Span inner = span_of(whole);
  const Span outer = span_of(known);
  if (inner.begin < outer.begin || inner.end > outer.end) return std::nullopt;
  return whole;
}

// Makes input `position` these numbers, and takes from them the part that it was.
void read_part_of(Node& node, std::size_t position, View whole) {
  auto* map = std::get_if<Map>(&node.kind);
  Program& program = map != nullptr ? map->program : std::get<Reduce>(node.kind).element;
  const bool is_real = node.inputs[position].offset == whole.offset;
  Program rewritten;
  std::vector<ValueId> places;
  for (Instruction step : program.instructions) {
    if (step.kind == Instruction::Kind::input && step.args[0] == position) {
      const ValueId number = rewritten.input(position, whole.dtype);
      places.push_back(is_real ? rewritten.real(number) : rewritten.imag(number));
      continue;
    }
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = places[step.args[i]];
    places.push_back(static_cast<ValueId>(rewritten.instructions.size()));
    rewritten.instructions.push_back(step);
  }
  for (const ValueId output : program.outputs) rewritten.outputs.push_back(places[output]);
  program = std::move(rewritten);
  node.inputs[position] = std::move(whole);
}

}  // namespace

void read_whole_numbers(Graph& graph, bool temporaries_only) {
  // By block, its widest complex view.
  std::map<BlockId, View> known;
  const auto note = [&](const View& view) {
    if (!is_complex(view.dtype) ||
        (temporaries_only && graph.blocks[view.block].role != Block::Role::temporary))
      return;
    View& widest = known.try_emplace(view.block, view).first->second;
    if (view.size() > widest.size()) widest = view;
  };
  std::ranges::for_each(graph.arguments, note);
  for (const Node& node : graph.nodes) for_each_operand(node, note);
  if (known.empty()) return;
  // To read a whole number while one of its parts is written would be to overlap an output.
  for (const Node& node : graph.nodes) {
    for (const View& output : node.outputs) {
      if (!is_complex(output.dtype)) known.erase(output.block);
    }
  }

  for (Node& node : graph.nodes) {
    for (std::size_t i = 0; element_program(node) != nullptr && i < node.inputs.size(); ++i) {
      const auto found = known.find(node.inputs[i].block);
      if (found == known.end()) continue;
      if (std::optional<View> whole = numbers_around(node.inputs[i], found->second))
        read_part_of(node, i, *std::move(whole));
    }
  }
}

}  // namespace nk::graph
