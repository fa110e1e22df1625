#include "backends/gpu/rows.h"

#include <algorithm>

#include "core/operations/row_limits.h"

namespace nk::gpu {
namespace {

// Each element that a thread holds is another copy of the program to compile.
constexpr std::size_t kShortRowProgram = 32;
// Enough threads side by side to read whole cache lines.
constexpr std::int64_t kRowNeighbours = 8;
// So few elements leave the device mostly idle, and what counts is how long one thread takes.
constexpr std::int64_t kFewRowElements = 1 << 16;

RowStages stages_of(const Rows& rows, const Views& operands) {
  const std::vector<Operand> all(operands.begin(), operands.end());
  const std::size_t outputs = rows.program.outputs.size();
  return {rows, std::span(all).first(outputs), std::span(all).subspan(outputs),
          operands[0].shape.size() - 1};
}

}  // namespace

RowPlan::RowPlan(const Rows& rows, const Views& operands, const Tuning& tuning)
    : cut(stages_of(rows, operands)),
      row_count(operands[0].size() / operands[0].shape.back()),
      length(operands[0].shape.back()),
      loads_first_(cut.values.size()) {
  const bool has_few = operands[0].size() <= kFewRowElements && !rows.interleaved &&
                       length <= kLeastRowShare * kRowThreads;
  std::int64_t widest = 1;
  for (int i = 0; i < cut.operand_count; ++i) {
    const View& operand = operands[i];
    const std::int64_t size = itemsize(operand.dtype);
    const bool is_per_row = cut.values[i].is_per_row;
    if (!is_per_row) widest = std::max(widest, size);
    loads_first_[i] = !cut.is_output(i) &&
                      (has_few || is_per_row || operand.distinct_bytes() == operand.size() * size);
  }
  lanes = rows.interleaved ? 1 : std::min(kVectorBytes / widest, tuning.most_lanes);
  while (length % lanes != 0) lanes /= 2;

  has_short_program = rows.program.instructions.size() <= kShortRowProgram;
  const std::int64_t share = has_few             ? lanes
                             : has_short_program ? tuning.usual_share
                                                 : kLeastRowShare;
  const std::int64_t words = most_words();
  if (rows.interleaved) {
    team = std::min(ceil_div(length, share), kRowThreads / kFewestInterleavedRows);
  } else {
    team = std::clamp(ceil_div(length, share), std::min(kRowNeighbours, length / lanes),
                      has_short_program ? tuning.usual_threads : kRowThreads);
    team = std::max(team, std::min(ceil_div(length * words, kRowRegisters), tuning.most_threads));
  }
  team = power_of_two_above(team);
  packs = ceil_div(length, team * lanes);
  registers = packs * lanes * words;
}

std::int64_t RowPlan::most_words() const {
  std::int64_t most = 1;
  for (int stage = 0; stage < std::ssize(cut.stages); ++stage) {
    std::int64_t words = 0;
    for (int i = 0; i < std::ssize(cut.values); ++i) {
      const RowStages::Value& value = cut.values[i];
      const bool is_there = cut.is_operand(i) ? is_loaded_first(i) : value.first_stage < stage;
      if (!value.is_per_row && is_there && stage <= value.last_stage)
        words += ceil_div<std::int64_t>(itemsize(value.dtype), 4);
    }
    most = std::max(most, words);
  }
  return most;
}

}  // namespace nk::gpu
