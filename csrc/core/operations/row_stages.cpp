#include "core/operations/row_stages.h"

#include <algorithm>
#include <optional>

namespace nk {
namespace {

// A value of up to this many plain steps is computed again, which costs less than holding it.
constexpr int kMostRepeatedSteps = 2;

int steps_in(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::apply) return 1;
  const TypeRule rule = info(instruction.op).rule;
  const bool is_slow = rule == TypeRule::floating || rule == TypeRule::division ||
                       (rule == TypeRule::arithmetic && instruction.op != ScalarOp::square);
  return is_slow ? kMostRepeatedSteps + 1 : 1;
}

// Computes each value in the first part that needs it.
class StageCutter {
 public:
  StageCutter(RowStages& result, const Rows& rows)
      : result_(result), rows_(rows), facts_(rows.program.instructions.size()) {
    for (std::size_t id = 0; id < facts_.size(); ++id) learn(static_cast<ValueId>(id));
  }

  void cut(const std::vector<bool>& is_dense) && {
    const Program& program = rows_.program;
    int last = 0;
    for (const Rows::Fold& fold : rows_.folds) last = std::max(last, facts_[fold.term].level);
    for (int i = 0; i < result_.output_count; ++i) {
      if (!result_.values[i].is_per_row) last = std::max(last, facts_[program.outputs[i]].level);
    }
    result_.stages.resize(last + 2);

    for (; stage_ <= last + 1; ++stage_) {
      for (Fact& fact : facts_) fact.copies = {};
      for (std::size_t i = 0; i < rows_.folds.size(); ++i) {
        const auto [reduction, term] = rows_.folds[i];
        if (facts_[term].level != stage_) continue;
        const RowStages::Fold fold{reduction, place_term(term, is_dense),
                                   result_.operand_count + static_cast<int>(i)};
        result_.stages[stage_].folds.push_back(fold);
        result_.values[fold.term].last_stage = result_.values[fold.total].first_stage = stage_;
      }
      for (int i = 0; i < result_.output_count; ++i) {
        const bool is_per_row = result_.values[i].is_per_row;
        if (stage_ != (is_per_row ? last + 1 : last)) continue;
        give(part(stage_, is_per_row), compute(program.outputs[i], is_per_row), i);
      }
    }
  }

 private:
  static constexpr int kNowhere = -1;

  // About one of the program's values.
  struct Fact {
    // Whether it depends on an operand or a total, and whether it differs along the row.
    bool varies = false;
    bool is_per_element = false;
    int level = 0;
    // To compute it from values that are at hand anyway.
    int steps = 0;
    // Its place among the stages' values.
    int place = kNowhere;
    // The stage that computed it first, and what it is in that stage's program.
    int home = kNowhere;
    ValueId at_home = 0;
    // What it is in the present stage's programs, by `is_per_row`.
    std::array<std::optional<ValueId>, 2> copies;
  };

  void learn(ValueId id) {
    const Instruction& instruction = rows_.program.instructions[id];
    Fact& fact = facts_[id];
    if (instruction.kind == Instruction::Kind::input) {
      fact.varies = true;
      fact.place = result_.output_count + instruction.args[0];
      fact.is_per_element = !result_.values[fact.place].is_per_row;
      if (!result_.is_operand(fact.place))
        fact.level = facts_[rows_.folds[fact.place - result_.operand_count].term].level + 1;
      return;
    }
    fact.steps = steps_in(instruction);
    for (int i = 0; i < value_arg_count(instruction); ++i) {
      const ValueId id_of_arg = instruction.args[i];
      const Fact& arg = facts_[id_of_arg];
      fact.varies |= arg.varies;
      fact.is_per_element |= arg.is_per_element;
      fact.level = std::max(fact.level, arg.level);
      if (arg.is_per_element && std::ranges::count(rows_.folds, id_of_arg, &Rows::Fold::term) == 0)
        fact.steps = std::min(fact.steps + arg.steps, kMostRepeatedSteps + 1);
    }
  }

  RowStages::Part& part(int stage, bool is_per_row) const {
    return is_per_row ? result_.stages[stage].per_row : result_.stages[stage].per_element;
  }

  static void give(RowStages::Part& from, ValueId value, int place) {
    from.program.outputs.push_back(value);
    from.outputs.push_back(place);
  }

  int hold(int stage, bool is_per_row, ValueId value) {
    RowStages::Part& from = part(stage, is_per_row);
    const int place = static_cast<int>(result_.values.size());
    result_.values.push_back({from.program.dtype_of(value), is_per_row, stage, stage});
    give(from, value, place);
    return place;
  }

  int place_term(ValueId term, const std::vector<bool>& is_dense) {
    Fact& fact = facts_[term];
    if (fact.is_per_element && fact.place != kNowhere &&
        (!result_.is_operand(fact.place) || is_dense[fact.place - result_.output_count])) {
      return fact.place;
    }
    const int place = hold(stage_, false, compute(term, false));
    if (fact.is_per_element) fact.place = place;
    return place;
  }

  // Gives the value in one of the present stage's programs.
  ValueId compute(ValueId id, bool is_per_row) {
    Fact& fact = facts_[id];
    std::optional<ValueId>& copy = fact.copies[is_per_row ? 1 : 0];
    if (copy) return *copy;
    const bool is_made_per_row = fact.varies && !fact.is_per_element;
    if (fact.place == kNowhere) {
      if (is_made_per_row && !is_per_row && fact.home == kNowhere) compute(id, true);
      if (fact.home != kNowhere && (is_made_per_row || fact.steps > kMostRepeatedSteps))
        fact.place = hold(fact.home, is_made_per_row, fact.at_home);
    }

    RowStages::Part& own = part(stage_, is_per_row);
    Instruction instruction = rows_.program.instructions[id];
    if (fact.place != kNowhere) {
      result_.values[fact.place].last_stage = stage_;
      own.inputs.push_back(fact.place);
      return copy.emplace(own.program.input(own.inputs.size() - 1, instruction.dtype));
    }
    for (int i = 0; i < value_arg_count(instruction); ++i)
      instruction.args[i] = compute(instruction.args[i], is_per_row);
    const auto value = static_cast<ValueId>(own.program.instructions.size());
    own.program.instructions.push_back(instruction);
    if (fact.varies) std::tie(fact.home, fact.at_home) = std::pair(stage_, value);
    return copy.emplace(value);
  }

  RowStages& result_;
  const Rows& rows_;
  std::vector<Fact> facts_;
  int stage_ = 0;
};

}  // namespace

RowStages::RowStages(const Rows& rows, std::span<const Operand> outputs,
                     std::span<const Operand> inputs, std::size_t dense_axis)
    : output_count(static_cast<int>(outputs.size())),
      operand_count(static_cast<int>(outputs.size() + inputs.size())) {
  for (const auto operands : {outputs, inputs}) {
    for (const Operand& operand : operands)
      values.push_back({operand.dtype, operand.strides.back() == 0});
  }
  for (const Rows::Fold& fold : rows.folds)
    values.push_back({rows.program.dtype_of(fold.term), true});
  std::vector<bool> is_dense;
  for (const Operand& input : inputs) is_dense.push_back(input.strides[dense_axis] == 1);
  StageCutter(*this, rows).cut(is_dense);
}

}  // namespace nk
