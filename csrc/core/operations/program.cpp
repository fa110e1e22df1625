#include "core/operations/program.h"

#include <algorithm>

#include "core/support/error.h"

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
  if (is_complex(dtype)) fail<TypeError>(op, ": needs real numbers, not ", dtype);
  DType wide = compute_dtype(dtype);
  if (dtype == DType::bool_) {
    if (op == ScalarOp::equal)
      return program.apply(ScalarOp::logical_not,
                           append_widened(program, ScalarOp::not_equal, args));
    op = on_bools(op);
    if (!computes_in(op, dtype)) wide = DType::int32;
  }
  for (int i = 0; i < info(op).arity; ++i) args[i] = program.cast(args[i], wide);
  if (gives_bool(op)) return append(program, {Kind::apply, DType::bool_, op, args});
  return program.cast(append(program, {Kind::apply, wide, op, args}), dtype);
}

// Appends it unless the program has it already.
ValueId append_once(Program& program, const Instruction& instruction) {
  const auto* same = std::ranges::find(program.instructions, instruction);
  return same == program.instructions.end()
             ? append(program, instruction)
             : static_cast<ValueId>(same - program.instructions.begin());
}

ValueId append_part(Program& program, Kind part, ValueId value) {
  const Instruction whole = program.instructions[value];
  if (whole.kind == Kind::complex) return whole.args[part == Kind::real ? 0 : 1];
  return append_once(program, {part, real_dtype(whole.dtype), {}, {value}});
}

bool step_may_fault(const Instruction& instruction) {
  return instruction.kind == Kind::apply &&
         (instruction.op == ScalarOp::wrap_index ||
          (instruction.op == ScalarOp::pow && is_signed(instruction.dtype)));
}

}  // namespace

ValueId Program::input(std::size_t operand, DType dtype) {
  return append(*this, {Kind::input, dtype, {}, {static_cast<ValueId>(operand)}});
}

ValueId Program::scalar(std::size_t slot, DType dtype) {
  return append(*this, {Kind::scalar, dtype, {}, {static_cast<ValueId>(slot)}});
}

ValueId Program::index(DType dtype) { return append(*this, {Kind::index, dtype}); }

ValueId Program::constant(ScalarBits value, DType dtype) {
  return append_once(*this, {Kind::constant, dtype, {}, {}, value.bits});
}

ValueId Program::cast(ValueId value, DType dtype) {
  const DType from = dtype_of(value);
  if (from == dtype) return value;
  if (is_complex(dtype)) {
    const DType part = real_dtype(dtype);
    const ValueId first = cast(real(value), part);
    return complex(first, is_complex(from) ? cast(imag(value), part) : constant({}, part));
  }
  if (!is_complex(from)) return append(*this, {Kind::cast, dtype, {}, {value}});
  if (dtype != DType::bool_) {
    fail<TypeError>("this needs real numbers: a cast from ", from, " to ", dtype,
                    " would discard the imaginary part; pass x.real or abs(x)");
  }
  const ValueId first = cast(real(value), dtype);
  return apply(ScalarOp::logical_or, first, cast(imag(value), dtype));
}

ValueId Program::bitcast(ValueId value, DType dtype) {
  return append(*this, {Kind::bitcast, dtype, {}, {value}});
}

ValueId Program::real(ValueId value) {
  return is_complex(dtype_of(value)) ? append_part(*this, Kind::real, value) : value;
}

ValueId Program::imag(ValueId value) {
  const DType dtype = dtype_of(value);
  return is_complex(dtype) ? append_part(*this, Kind::imag, value)
                           : cast(constant({}, compute_dtype(dtype)), dtype);
}

ValueId Program::complex(ValueId real_part, ValueId imaginary_part) {
  return append(
      *this, {Kind::complex, complex_dtype(dtype_of(real_part)), {}, {real_part, imaginary_part}});
}

ValueId Program::select(ValueId condition, ValueId if_true, ValueId if_false) {
  const DType dtype = dtype_of(if_true);
  if (is_complex(dtype)) {
    const std::array parts{real(if_true), real(if_false), imag(if_true), imag(if_false)};
    const ValueId first = select(condition, parts[0], parts[1]);
    return complex(first, select(condition, parts[2], parts[3]));
  }
  const DType wide = compute_dtype(dtype);
  const std::array args{condition, cast(if_true, wide), cast(if_false, wide)};
  return cast(append(*this, {Kind::select, wide, {}, args}), dtype);
}

ValueId Program::apply(ScalarOp op, ValueId x) { return append_widened(*this, op, {x}); }

ValueId Program::apply(ScalarOp op, ValueId x1, ValueId x2) {
  return append_widened(*this, op, {x1, x2});
}

void Program::drop_unused() {
  SmallVector<ValueId, 64> places;
  places.resize(instructions.size(), 0);
  // First, 1 for each value that is needed.
  for (const ValueId output : outputs) places[output] = 1;
  for (std::size_t i = instructions.size(); i-- > 0;) {
    const Instruction& step = instructions[i];
    if (step.kind == Kind::input || step_may_fault(step)) places[i] = 1;
    for (int arg = 0; places[i] != 0 && arg < value_arg_count(step); ++arg)
      places[step.args[arg]] = 1;
  }
  ValueId count = 0;
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    if (places[i] == 0) continue;
    Instruction step = instructions[i];
    for (int arg = 0; arg < value_arg_count(step); ++arg) step.args[arg] = places[step.args[arg]];
    places[i] = count;
    instructions[count++] = step;
  }
  instructions.resize(count, {});
  for (ValueId& output : outputs) output = places[output];
}

bool Program::may_fault() const { return std::ranges::any_of(instructions, step_may_fault); }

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
    case Instruction::Kind::cast:
    case Instruction::Kind::bitcast:
    case Instruction::Kind::real:
    case Instruction::Kind::imag: return 1;
    case Instruction::Kind::complex: return 2;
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
