#include "core/operations/program.h"

#include "core/support/text.h"

#include <algorithm>

namespace nk {
namespace {

using Kind = Instruction::Kind;

ValueId append(Program& program, const Instruction& instruction) {
  program.instructions.emplace_back(instruction);
  return static_cast<ValueId>(program.instructions.size() - 1);
}

// The logical operation that `op` amounts to on bools, which spares widening them; else `op`.
ScalarOp on_bools(ScalarOp op) {
  switch (op) {
    case ScalarOp::add:
    case ScalarOp::maximum:
    case ScalarOp::bitwise_or: return ScalarOp::logical_or;
    case ScalarOp::multiply:
    case ScalarOp::minimum:
    case ScalarOp::bitwise_and: return ScalarOp::logical_and;
    case ScalarOp::not_equal:
    case ScalarOp::bitwise_xor: return ScalarOp::logical_xor;
    case ScalarOp::bitwise_invert: return ScalarOp::logical_not;
    default: return op;
  }
}

ValueId append_widened(Program& program, ScalarOp op, std::array<ValueId, 3> args) {
  const DType dtype = program.dtype_of(args[0]);
  DType wide = compute_dtype(dtype);
  if (dtype == DType::bool_) {
    op = on_bools(op);
    if (!computes_in(op, dtype)) wide = DType::int32;
  }
  for (int i = 0; i < info(op).arity; ++i) args[i] = program.cast(args[i], wide);
  if (gives_bool(op)) return append(program, {Kind::apply, DType::bool_, op, args});
  return program.cast(append(program, {Kind::apply, wide, op, args}), dtype);
}

}  // namespace

ValueId Program::input(std::size_t operand, DType dtype) {
  return append(*this, {Kind::input, dtype, {}, {static_cast<ValueId>(operand)}});
}

ValueId Program::scalar(std::size_t slot, DType dtype) {
  return append(*this, {Kind::scalar, dtype, {}, {static_cast<ValueId>(slot)}});
}

ValueId Program::index(DType dtype) { return append(*this, {Kind::index, dtype}); }

ValueId Program::cast(ValueId value, DType dtype) {
  return dtype_of(value) == dtype ? value : append(*this, {Kind::cast, dtype, {}, {value}});
}

ValueId Program::select(ValueId condition, ValueId if_true, ValueId if_false) {
  const DType dtype = dtype_of(if_true);
  const DType wide = compute_dtype(dtype);
  const std::array args{condition, cast(if_true, wide), cast(if_false, wide)};
  return cast(append(*this, {Kind::select, wide, {}, args}), dtype);
}

ValueId Program::apply(ScalarOp op, ValueId x) { return append_widened(*this, op, {x}); }

ValueId Program::apply(ScalarOp op, ValueId x1, ValueId x2) {
  return append_widened(*this, op, {x1, x2});
}

bool Program::may_fault() const {
  return std::ranges::any_of(instructions, [](const Instruction& instruction) {
    return instruction.kind == Kind::apply &&
           (instruction.op == ScalarOp::wrap_index ||
            (instruction.op == ScalarOp::pow && is_signed(instruction.dtype)));
  });
}

bool Program::has(Instruction::Kind kind) const {
  return std::ranges::count(instructions, kind, &Instruction::kind) != 0;
}

std::string Program::label(std::string_view head) const {
  SmallVector<ScalarOp, 8> seen;
  std::string names;
  for (const Instruction& instruction : instructions) {
    if (instruction.kind != Instruction::Kind::apply ||
        std::ranges::count(seen, instruction.op) != 0) {
      continue;
    }
    names += text(seen.empty() ? "" : ", ", instruction.op);
    seen.push_back(instruction.op);
  }
  return names.empty() ? text(head) : text(head, "(", names, ")");
}

int value_arg_count(const Instruction& instruction) {
  switch (instruction.kind) {
    case Instruction::Kind::cast: return 1;
    case Instruction::Kind::select: return 3;
    case Instruction::Kind::apply: return info(instruction.op).arity;
    default: return 0;
  }
}

Program cast_program(DType from, DType to) {
  Program program;
  program.outputs.push_back(program.cast(program.input(0, from), to));
  return program;
}

}  // namespace nk
