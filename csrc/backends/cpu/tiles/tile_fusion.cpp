#include <algorithm>
#include <utility>

#include "backends/cpu/tiles/tile_program.h"

namespace nk::cpu {
namespace {

using Op = FusedOp;

// The instruction that takes the accumulator as its second argument, if there is one. Those for
// maximum and minimum would choose the other of two zeros.
std::optional<Op> reversed(Op op) {
  switch (op) {
    case Op::add:
    case Op::multiply: return op;
    case Op::subtract: return Op::subtract_from;
    case Op::divide: return Op::divide_into;
    case Op::less: return Op::greater;
    case Op::less_equal: return Op::greater_equal;
    case Op::greater: return Op::less;
    case Op::greater_equal: return Op::less_equal;
    default: return std::nullopt;
  }
}

std::optional<Op> comparison(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::apply) return {};
  switch (instruction.op) {
    case ScalarOp::less: return Op::less;
    case ScalarOp::less_equal: return Op::less_equal;
    case ScalarOp::greater: return Op::greater;
    case ScalarOp::greater_equal: return Op::greater_equal;
    default: return {};
  }
}

// How many steps of Horner's rule start at `first`, with nothing loaded or stored between them.
int count_horner_pairs(const FusedInstruction* first) {
  using Kind = FusedPlace::Kind;
  const auto passes_on = [](const FusedInstruction* step) {
    return !step->is_last && step->target.kind == Kind::none && step[1].source.kind == Kind::none;
  };
  int pairs = 0;
  for (const FusedInstruction* step = first;; step += 2) {
    if (step->op != Op::multiply || step->operand.value != first->operand.value ||
        !passes_on(step) || step[1].op != Op::add || step[1].operand.kind != Kind::uniform) {
      return pairs;
    }
    ++pairs;
    if (!passes_on(step + 1)) return pairs;
  }
}

}  // namespace

std::optional<Op> TileProgram::fused_op(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::apply || !is_float(instruction.dtype)) return {};
  // Narrowing leaves steps that change the sign of a float16, for which there is no pass.
  if (!is_compute_dtype(instruction.dtype)) return {};
  switch (instruction.op) {
    case ScalarOp::add: return Op::add;
    case ScalarOp::subtract: return Op::subtract;
    case ScalarOp::multiply:
      return instruction.args[0] == instruction.args[1] ? Op::square : Op::multiply;
    case ScalarOp::divide: return Op::divide;
    case ScalarOp::maximum: return Op::maximum;
    case ScalarOp::minimum: return Op::minimum;
    case ScalarOp::square: return Op::square;
    case ScalarOp::negative: return Op::negative;
    case ScalarOp::abs: return Op::abs;
    case ScalarOp::round: return Op::round;
    case ScalarOp::sqrt: return Op::sqrt;
    default: return {};
  }
}

void TileProgram::choose_masks(const Program& program, std::span<const int> value_of) {
  const auto step_for = [&](ValueId id) -> Step& { return steps_[value_of[id] - first_step_]; };
  const auto compared_dtype = [&](ValueId id) {
    return program.dtype_of(program.instructions[id].args[0]);
  };
  const auto count = static_cast<ValueId>(program.instructions.size());
  std::vector<bool> is_mask(count);
  for (ValueId id = 0; id < count; ++id) {
    const Instruction& instruction = program.instructions[id];
    is_mask[id] =
        comparison(instruction) && is_float(compared_dtype(id)) && !step_for(id).is_uniform;
    for (int i = 0; i < value_arg_count(instruction); ++i) {
      const ValueId argument = instruction.args[i];
      is_mask[argument] = is_mask[argument] && instruction.kind == Instruction::Kind::select &&
                          i == 0 && instruction.dtype == compared_dtype(argument);
    }
  }
  for (const ValueId output : program.outputs) is_mask[output] = false;

  for (ValueId id = 0; id < count; ++id) {
    const Instruction& instruction = program.instructions[id];
    const bool selects =
        instruction.kind == Instruction::Kind::select && is_mask[instruction.args[0]];
    if (!selects && !is_mask[id]) continue;
    Step& step = step_for(id);
    step.uses_mask = true;
    step.op = selects ? Op::select : comparison(instruction);
    if (!selects) step.dtype = compared_dtype(id);
    step.lane_bytes = itemsize(step.dtype);
  }
}

bool TileProgram::can_fuse_whole() const {
  int lane_bytes = 0;
  for (const Step& step : steps_) lane_bytes = std::max(lane_bytes, step.lane_bytes.value_or(0));
  const auto is_fusable = [&](const Step& step) {
    if (step.is_invariant) return true;
    if (step.function == nullptr) {
      return step.is_uniform || operands_[step.operand].layout.column_stride == 1;
    }
    return step.lane_bytes == 0 || step.lane_bytes == lane_bytes;
  };
  for (int output = 0; output < std::ssize(stored_values_); ++output) {
    const int stored = stored_values_[output];
    if (stored < first_step_ || !step_of(stored).lane_bytes || step_of(stored).output != output ||
        operands_[output].layout.column_stride != 1) {
      return false;
    }
  }
  return lane_bytes != 0 && std::ranges::all_of(steps_, is_fusable);
}

// A pass runs at its last step. Loads and uniform steps do not end it, as they need nothing from
// it.
void TileProgram::group_passes() {
  std::vector<int> members;
  int lane_bytes = 0;
  const auto close = [&] {
    for (const int member : members) {
      if (lane_bytes != 0 && (members.size() > 1 || is_whole_ || steps_[member].uses_mask))
        steps_[member].pass_end = members.back();
    }
    members.clear();
    lane_bytes = 0;
  };
  for (int i = 0; i < std::ssize(steps_); ++i) {
    const Step& step = steps_[i];
    if (step.function == nullptr || step.is_uniform) continue;
    const int wanted = step.lane_bytes.value_or(0);
    if (!step.lane_bytes || (wanted != 0 && lane_bytes != 0 && wanted != lane_bytes)) close();
    if (step.lane_bytes) members.push_back(i);
    lane_bytes = std::max(lane_bytes, wanted);
  }
  close();
}

FusedPlace TileProgram::place_of(int value) const {
  using Kind = FusedPlace::Kind;
  FusedPlace place{Kind::uniform, value};
  if (value < first_step_) return place;
  const Step& step = step_of(value);
  const int operand = step.function == nullptr ? step.operand : step.output;
  if (is_whole_ && operand != kNone) {
    place.row_bytes = operands_[operand].layout.row_stride * operands_[operand].itemsize;
  }
  if (step.is_uniform) return place;
  place.kind = step.output == kNone ? Kind::vectors : Kind::output;
  place.column_mask = is_whole_ && operand == kNone ? 0 : -1;
  return place;
}

void TileProgram::write_passes() {
  // Whether something reads a value other than from the accumulator, or other than in a pass.
  std::vector<bool> is_read(first_step_ + steps_.size());
  std::vector<bool> is_read_alone(is_read.size());
  for (const int value : stored_values_) is_read[value] = true;
  const auto read = [&](int value) {
    is_read[value] = true;
    return place_of(value);
  };

  int held = kNone;
  int start = 0;
  for (int i = 0; i < std::ssize(steps_); ++i) {
    Step& step = steps_[i];
    if (step.pass_end == kNone) {
      for (const int value : step.args) is_read[value] = is_read_alone[value] = true;
      continue;
    }
    FusedInstruction& instruction = code_.emplace_back(FusedInstruction{.op = *step.op});
    int x1 = step.args[0];
    int x2 = step.args[1];
    if (const std::optional<Op> other = reversed(*step.op); other && held == x2) {
      instruction.op = *other;
      std::swap(x1, x2);
    }
    if (held != x1) instruction.source = read(x1);
    if (instruction.op < Op::square) instruction.operand = read(x2);
    if (instruction.op == Op::select) instruction.alternative = read(step.args[2]);
    held = first_step_ + i;
    if (i != step.pass_end) continue;
    instruction.is_last = true;
    held = kNone;
    step.pass = kernel_set().find_fused(step.dtype);
    step.code = std::exchange(start, static_cast<int>(code_.size()));
  }

  auto instruction = code_.begin();
  for (int i = 0; i < std::ssize(steps_); ++i) {
    Step& step = steps_[i];
    const int value = first_step_ + i;
    step.is_read_in_place = step.function == nullptr && step.is_uniform && !is_read_alone[value];
    if (step.pass_end == kNone) continue;
    step.is_stored = is_read[value];
    instruction++->target = step.is_stored ? place_of(value) : FusedPlace{};
  }
  for (std::size_t i = 0; i < code_.size(); ++i) {
    const int pairs = count_horner_pairs(&code_[i]);
    if (pairs < 2) continue;
    code_[i].op = Op::horner;
    code_[i].pairs = pairs;
    i += 2 * pairs - 1;
  }
}

}  // namespace nk::cpu
