#include "backends/cpu/generator/selection.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/generator/step_builder.h"

namespace nk::cpu::x86 {
namespace {

// A byte-sized integer is an int32 once it is loaded.
DType in_lanes(DType dtype) {
  return is_integer(dtype) && itemsize(dtype) == 1 ? DType::int32 : dtype;
}

// Each function gives nothing for what the set has no short sequence for.
class Selector : public StepBuilder {
 public:
  Selector(VectorSet set, int lane_bytes) : StepBuilder(set), pass_is_wide_(lane_bytes == 8) {}

  int load(int operand, DType dtype, bool is_uniform) {
    work_in(in_lanes(dtype));
    VectorStep step{.kind = is_uniform ? Kind::uniform : Kind::load,
                    .operand = operand,
                    .is_half = wide_ != pass_is_wide_};
    if (itemsize(dtype) > 1) return push(step);
    step.kind = Kind::load_bytes;
    step.opcode = {Opcode::x66, Opcode::x0F38, 0x31};   // vpmovzxbd
    if (wide_) step.opcode.byte = 0x32;                 // vpmovzxbq
    if (dtype == DType::int8) step.opcode.byte = 0x21;  // vpmovsxbd
    const int bytes = push(step);
    return dtype == DType::bool_ ? less_integers(constant(0), bytes, DType::int32) : bytes;
  }

  void store(int operand, DType dtype, int x) {
    work_in(dtype);
    const bool is_bool = dtype == DType::bool_;
    push({.kind = is_bool ? Kind::store_bytes : Kind::store,
          .args = {is_bool ? floats(kAnd, x, constant(1)) : x, kNoValue, kNoValue},
          .operand = operand,
          .is_half = wide_ != pass_is_wide_});
  }

  // `from` is the dtype of its last argument.
  std::optional<int> compute(const Instruction& instruction, DType from, std::array<int, 3> args) {
    from = in_lanes(from);
    work_in(from == DType::bool_ ? instruction.dtype : from);
    // Between instructions, a bool has the pass's lanes.
    const bool is_half = wide_ != pass_is_wide_;
    if (is_half && (from == DType::bool_ || instruction.kind == Instruction::Kind::select))
      args[0] = rounded_to_float32(args[0]);
    const std::optional<int> result = in_own_lanes(instruction, from, args);
    return result && is_half && instruction.dtype == DType::bool_ ? extended_with_sign(*result)
                                                                  : result;
  }

 private:
  void work_in(DType dtype) {
    wide_ = dtype == DType::bool_ ? pass_is_wide_ : itemsize(dtype) == 8;
  }

  std::optional<int> in_own_lanes(const Instruction& instruction, DType from,
                                  std::array<int, 3> args) {
    switch (instruction.kind) {
      case Instruction::Kind::bitcast: return args[0];
      case Instruction::Kind::cast: return cast(args[0], from, instruction.dtype);
      case Instruction::Kind::select: return push({Kind::select, args});
      case Instruction::Kind::apply:
        return is_float(from) ? on_floats(instruction.op, from, args[0], args[1])
                              : on_integers(instruction.op, from, args[0], args[1]);
      default: return std::nullopt;
    }
  }

  std::optional<int> on_floats(ScalarOp op, DType dtype, int x, int y) {
    using enum ScalarOp;
    const auto infinity = [&] { return number(std::numeric_limits<double>::infinity(), dtype); };
    switch (op) {
      case add: return floats(kAdd, x, y);
      case subtract: return floats(kSubtract, x, y);
      case multiply: return floats(kMultiply, x, y);
      case divide: return floats(kDivide, x, y);
      case square: return floats(kMultiply, x, x);
      case reciprocal: return floats(kDivide, number(1, dtype), x);
      case sqrt: return floats(kSqrt, kNoValue, x);
      case negative: return floats(kXor, x, sign_bit());
      case abs: return magnitude(x);
      case sign: {
        const int unit = floats(kOr, floats(kAnd, x, sign_bit()), number(1, dtype));
        const int unit_or_zero = floats(kAnd, unit, test(kNotEqual, x, constant(0)));
        return push({Kind::select, {test(kUnordered, x, x), x, unit_or_zero}});
      }
      case copysign: {
        const int sign = floats(kAnd, y, sign_bit());
        return floats(kOr, magnitude(x), sign);
      }
      case maximum:
      case minimum: {
        // The instruction gives y if either is NaN.
        const int extreme = floats(op == maximum ? kMax : kMin, x, y);
        return push({Kind::select, {test(kUnordered, x, x), x, extreme}});
      }
      case ldexp:
        if (!has_avx512_) return std::nullopt;
        return apply(integers(Opcode::x0F38, 0x2C), x, y);
      case exponent_of: {
        if (!has_avx512_) return std::nullopt;
        // The instruction gives one less, and no finite number for 0, infinity or NaN.
        const int below = apply(integers(Opcode::x0F38, 0x42), kNoValue, x);
        const int limit = infinity();
        const int is_finite = test(kLess, magnitude(below), limit);
        const int exponent = floats(kAdd, below, number(1, dtype));
        return push({Kind::select, {is_finite, exponent, constant(0)}});
      }
      case round: return rounded(x, 0);
      case floor: return rounded(x, 1);
      case ceil: return rounded(x, 2);
      case trunc: return rounded(x, 3);
      case isnan: return test(kUnordered, x, x);
      case isinf:
      case isfinite: {
        const int limit = infinity();
        return test(op == isinf ? kEqual : kLess, magnitude(x), limit);
      }
      case signbit: return less_integers(x, constant(0), DType::int32);
      case equal: return test(kEqual, x, y);
      case not_equal: return test(kNotEqual, x, y);
      case less: return test(kLess, x, y);
      case less_equal: return test(kAtMost, x, y);
      case greater: return test(kLess, y, x);
      case greater_equal: return test(kAtMost, y, x);
      default: return std::nullopt;
    }
  }

  // Bools too.
  std::optional<int> on_integers(ScalarOp op, DType dtype, int x, int y) {
    using enum ScalarOp;
    const auto extended = [&](int byte, int x1, int x2) -> std::optional<int> {
      if (wide_ && !has_avx512_) return std::nullopt;
      return apply(integers(Opcode::x0F38, byte), x1, x2);
    };
    const Opcode difference = integers(Opcode::x0F, wide_ ? 0xFB : 0xFA);
    switch (op) {
      case add: return apply(integers(Opcode::x0F, wide_ ? 0xD4 : 0xFE), x, y);
      case subtract: return apply(difference, x, y);
      case negative: return apply(difference, constant(0), x);
      case multiply: return extended(0x40, x, y);
      case square: return extended(0x40, x, x);
      case minimum: return extended(is_signed(dtype) ? 0x39 : 0x3B, x, y);
      case maximum: return extended(is_signed(dtype) ? 0x3D : 0x3F, x, y);
      case shift_left: return apply(integers(Opcode::x0F38, 0x47), x, y);
      case shift_right:
        return is_signed(dtype) ? extended(0x46, x, y) : apply(integers(Opcode::x0F38, 0x45), x, y);
      case logical_and:
      case bitwise_and: return floats(kAnd, x, y);
      case logical_or:
      case bitwise_or: return floats(kOr, x, y);
      case logical_xor:
      case bitwise_xor: return floats(kXor, x, y);
      case logical_not:
      case bitwise_invert: return inverted(x);
      case equal: return equal_integers(x, y);
      case not_equal: return inverted(equal_integers(x, y));
      case less: return less_integers(x, y, dtype);
      case less_equal: return inverted(less_integers(y, x, dtype));
      case greater: return less_integers(y, x, dtype);
      case greater_equal: return inverted(less_integers(x, y, dtype));
      default: return std::nullopt;
    }
  }

  int rounded(int x, int direction) {
    constexpr int kQuietly = 8;
    return push({Kind::apply,
                 {kNoValue, x, kNoValue},
                 integers(Opcode::x0F3A, wide_ ? 0x09 : 0x08),
                 direction | kQuietly});
  }

  const bool pass_is_wide_;
};

}  // namespace

std::vector<VectorStep> select_instructions(const Pass& pass, VectorSet set) {
  const Program& program = pass.program;
  const std::size_t input_count = pass.operands.size() - program.outputs.size();
  Selector selector(set, pass.lane_bytes);
  std::vector<int> values;
  std::size_t loads = 0;
  std::size_t first_unstored = 0;
  for (const Instruction& instruction : program.instructions) {
    const int count = value_arg_count(instruction);
    std::array<int, 3> args{};
    for (int i = 0; i < count; ++i) args[i] = values[instruction.args[i]];
    const ValueId first = instruction.args[0];
    const int value =
        count == 0
            ? selector.load(first, instruction.dtype, pass.operands[first].is_uniform)
            : selector.compute(instruction, program.dtype_of(instruction.args[count - 1]), args)
                  .value();
    values.push_back(value);
    // An output may be an input as well, so the stores wait for the last load.
    loads += count == 0 ? 1 : 0;
    if (loads < input_count) continue;
    for (std::size_t output = 0; output < program.outputs.size(); ++output) {
      const ValueId id = program.outputs[output];
      if (id >= first_unstored && id < values.size())
        selector.store(static_cast<int>(input_count + output), program.dtype_of(id), values[id]);
    }
    first_unstored = values.size();
  }
  return std::move(selector.steps);
}

}  // namespace nk::cpu::x86

namespace nk::cpu {

std::optional<int> lane_bytes_of(const Instruction& instruction, DType argument, VectorSet set) {
  const bool widens_bytes = instruction.kind == Instruction::Kind::cast;
  int bytes = 0;
  for (const DType dtype : {instruction.dtype, widens_bytes ? x86::in_lanes(argument) : argument}) {
    if (dtype == DType::bool_) continue;
    if (!is_compute_dtype(dtype)) return std::nullopt;
    bytes = std::max(bytes, static_cast<int>(itemsize(dtype)));
  }
  if (!x86::Selector(set, bytes).compute(instruction, argument, {})) return std::nullopt;
  return bytes;
}

}  // namespace nk::cpu
