#include "backends/cpu/row_sweeps.h"

#include <algorithm>
#include <optional>

#include "core/operations/program_copier.h"
#include "core/operations/step_costs.h"

namespace nk::cpu {
namespace {

// Without the steps and inputs that its outputs do not need.
RowStages::Part trim_part(const RowStages::Part& part) {
  RowStages::Part trimmed{{}, part.outputs, {}};
  ProgramCopier copier(part.program, [&](ValueId value) -> std::optional<std::size_t> {
    const Instruction& step = part.program.instructions[value];
    if (step.kind != Instruction::Kind::input) return std::nullopt;
    trimmed.inputs.push_back(part.inputs[step.args[0]]);
    return trimmed.inputs.size() - 1;
  });
  trimmed.program = copier.copy_outputs();
  return trimmed;
}

// Generated code takes many short rows in one call, and so does a function such as exp if its
// operands are gapless, but a program that mixes them goes row by row. So a function's argument
// that needs a row's total gets a sweep of its own.
std::vector<RowStages::Part> cut_before_functions(const RowStages::Part& part, int stage,
                                                  std::vector<RowStages::Value>& values) {
  if (part.outputs.empty()) return {};
  enum Needs : std::uint8_t { kRowValue = 1, kElement = 2, kFunction = 4 };
  std::vector<int> needs;
  RowStages::Part head{{part.program.instructions}, {}, part.inputs};
  RowStages::Part tail = part;
  for (const Instruction& step : part.program.instructions) {
    int own = is_elementary_function(step) ? kFunction : 0;
    if (step.kind == Instruction::Kind::input)
      own = values[part.inputs[step.args[0]]].is_per_row ? kRowValue : kElement;
    for (int i = 0; i < value_arg_count(step); ++i) {
      const ValueId argument = step.args[i];
      own |= needs[argument];
      Instruction& source = tail.program.instructions[argument];
      if (!is_elementary_function(step) || needs[argument] != (kRowValue | kElement) ||
          source.kind == Instruction::Kind::input) {
        continue;
      }
      head.program.outputs.push_back(argument);
      head.outputs.push_back(static_cast<int>(values.size()));
      source = {
          Instruction::Kind::input, source.dtype, {}, {static_cast<ValueId>(tail.inputs.size())}};
      tail.inputs.push_back(head.outputs.back());
      values.push_back({source.dtype, false, stage, stage});
    }
    needs.push_back(own);
  }
  if (head.outputs.empty()) return {part};
  return {trim_part(head), trim_part(tail)};
}

// An output that is an input or another output would cost a tile program a further pass. So each
// such is given a step of its own, which changes nothing.
void give_outputs_own_steps(Program& program) {
  if (program.outputs.size() == 1) return;
  for (ValueId& output : program.outputs) {
    const Instruction step = program.instructions[output];
    const bool is_shared =
        step.kind == Instruction::Kind::input || std::ranges::count(program.outputs, output) > 1;
    if (!is_shared || !is_compute_dtype(step.dtype)) continue;
    program.instructions.push_back({Instruction::Kind::cast, step.dtype, {}, {output}});
    output = static_cast<ValueId>(program.instructions.size() - 1);
  }
}

// If the value is a product whose factors a row fold can read where they lie, those; else none.
SmallVector<RowSweeps::Factor, 2> row_factors(const RowStages::Part& part, ValueId product,
                                              const RowStages& cut, const Operation& operation) {
  const auto& steps = part.program.instructions;
  const auto applies = [&](ValueId id, ScalarOp op) {
    return steps[id].kind == Instruction::Kind::apply && steps[id].op == op;
  };
  const auto load_of = [&](ValueId id, bool is_per_row) -> std::optional<int> {
    if (steps[id].kind != Instruction::Kind::input) return std::nullopt;
    const int value = part.inputs[steps[id].args[0]];
    const bool suits =
        cut.is_operand(value)
            ? !is_per_row && operation.inputs[value - cut.output_count].strides.back() == 1
            : cut.values[value].is_per_row == is_per_row;
    return suits ? std::optional(value) : std::nullopt;
  };
  const bool is_square = applies(product, ScalarOp::square);
  if (!is_square && !applies(product, ScalarOp::multiply)) return {};
  SmallVector<RowSweeps::Factor, 2> factors;
  for (const ValueId id : {steps[product].args[0], steps[product].args[is_square ? 0 : 1]}) {
    const bool is_centred = applies(id, ScalarOp::subtract);
    const std::optional<int> value = load_of(is_centred ? steps[id].args[0] : id, false);
    const std::optional<int> centre =
        is_centred ? load_of(steps[id].args[1], true) : RowSweeps::kNoCentre;
    if (!value || !centre) return {};
    factors.push_back({*value, *centre});
  }
  return factors;
}

}  // namespace

RowSweeps::RowSweeps(RowStages& cut, int stage, const Operation& operation, bool interleaved) {
  const auto& given = cut.stages[stage].folds;
  RowStages::Part part = cut.stages[stage].per_element;
  for (const auto& [reduction, term, total] : given) {
    Fold& fold = folds.emplace_back(Fold{reduction, {{term}}, total, cut.is_operand(term)});
    if (interleaved || fold.goes_first || cut.values[term].last_stage > stage ||
        std::ranges::count(given, term, &RowStages::Fold::term) > 1 ||
        kernel_set().find_row_fold(reduction, cut.values[term].dtype, true) == nullptr) {
      continue;
    }
    const std::size_t output = std::ranges::find(part.outputs, term) - part.outputs.begin();
    const auto factors = row_factors(part, part.program.outputs[output], cut, operation);
    if (factors.empty()) continue;
    fold = {reduction, factors, total, true};
    part.outputs.erase_at(output);
    part.program.outputs.erase_at(output);
  }
  sweeps = cut_before_functions(trim_part(part), stage, cut.values);
  for (RowStages::Part& sweep : sweeps) give_outputs_own_steps(sweep.program);
}

}  // namespace nk::cpu
