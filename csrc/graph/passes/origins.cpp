#include "graph/passes/origins.h"

#include <algorithm>
#include <set>

#include "graph/subview.h"

namespace nk::graph {

std::optional<std::size_t> Origins::writer(const Reading& reading) const {
  const auto& writers = uses_[reading.view.block].writes;
  const auto* later = std::ranges::lower_bound(writers, reading.reader);
  if (later == writers.begin()) return std::nullopt;
  const Node& last = node(later[-1]);
  const View& output = last.outputs[0];
  const bool fits = last.outputs.size() == 1 && !reads_output(last.kind) &&
                    output.dtype == reading.view.dtype && output.offset == reading.view.offset &&
                    relocate(reading.view, output, output).has_value();
  return fits ? std::optional(later[-1]) : std::nullopt;
}

View Origins::aligned(std::size_t position, const View& output, const View& operand) const {
  View moved = relocate(output, node(position).outputs[0], operand).value();
  moved.dtype = operand.dtype;
  return moved;
}

bool Origins::is_unchanged(const Reading& reading, std::size_t last) const {
  const auto& writers = uses_[reading.view.block].writes;
  const auto overlaps = [&](const View& output) { return may_overlap(output, reading.view); };
  return std::none_of(
      std::ranges::lower_bound(writers, reading.reader), std::ranges::upper_bound(writers, last),
      [&](std::size_t position) { return std::ranges::any_of(node(position).outputs, overlaps); });
}

bool Origins::are_private(const std::vector<std::size_t>& positions, std::size_t reader) const {
  const auto is_listed = [&](std::size_t position) {
    return std::ranges::find(positions, position) != positions.end();
  };
  std::set<std::size_t> insiders(positions.begin(), positions.end());
  insiders.insert(reader);
  return std::ranges::all_of(positions, [&](std::size_t position) {
    const BlockId block = node(position).outputs[0].block;
    int readers = 0;
    for (const std::size_t insider : insiders)
      for_each_block_read(node(insider), [&](BlockId read) { readers += int{read == block}; });
    const BlockUse& use = uses_[block];
    return !use.escapes && use.readers == readers && std::ranges::all_of(use.writes, is_listed);
  });
}

const Instruction& Origins::instruction(const MapValue& value) const {
  return std::get<Map>(node(value.position).kind).program.instructions[value.id];
}

MapValue Origins::argument(const MapValue& value, int which) const {
  return {value.position, value.output, instruction(value).args[which]};
}

std::optional<Reading> Origins::input(const MapValue& value) const {
  const Instruction& step = instruction(value);
  if (step.kind != Instruction::Kind::input) return std::nullopt;
  const View& operand = node(value.position).inputs[step.args[0]];
  return Reading{aligned(value.position, value.output, operand), value.position};
}

}  // namespace nk::graph
