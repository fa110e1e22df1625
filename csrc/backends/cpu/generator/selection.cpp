#include "backends/cpu/generator/selection.h"

#include <algorithm>
#include <limits>

#include "core/dtype_visit.h"

namespace nk::cpu::x86 {
namespace {

// The immediates of vcmpps.
enum FloatTest : std::uint8_t { kEqual, kLess, kAtMost, kUnordered, kNotEqual };

// The opcodes that take the same prefixes for floats.
enum FloatOpcode : std::uint8_t {
  kSqrt = 0x51,
  kAnd = 0x54,
  kAndNot,
  kOr,
  kXor,
  kAdd,
  kMultiply,
  kSubtract = 0x5C,
  kMin,
  kDivide,
  kMax,
  kCompare = 0xC2,
};

// Each function gives nothing for what the set has no short sequence for.
class Selector {
 public:
  Selector(VectorSet set, int lane_bytes)
      : has_avx512_(set == VectorSet::avx512), wide_(lane_bytes == 8) {}

  std::vector<VectorStep> steps;

  int push(const VectorStep& step) {
    steps.push_back(step);
    return static_cast<int>(steps.size()) - 1;
  }

  int load(int operand, DType dtype, bool is_uniform) {
    if (dtype != DType::bool_)
      return push({.kind = is_uniform ? Kind::uniform : Kind::load, .operand = operand});
    const int bytes = push({.kind = Kind::load_bytes, .operand = operand});
    return less_integers(constant(0), bytes, DType::int32);
  }

  void store(int operand, DType dtype, int x) {
    const bool is_bool = dtype == DType::bool_;
    push({.kind = is_bool ? Kind::store_bytes : Kind::store,
          .args = {is_bool ? floats(kAnd, x, constant(1)) : x, kNoValue, kNoValue},
          .operand = operand});
  }

  // `from` is the dtype of its last argument.
  std::optional<int> compute(const Instruction& instruction, DType from, std::array<int, 3> args) {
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

 private:
  using Kind = VectorStep::Kind;

  std::optional<int> cast(int x, DType from, DType to) {
    if (from == to || (is_integer(from) && is_integer(to))) return x;
    if (from == DType::bool_) return floats(kAnd, x, is_float(to) ? number(1, to) : constant(1));
    if (to == DType::bool_)
      return is_float(from) ? test(kNotEqual, x, constant(0))
                            : inverted(equal_integers(x, constant(0)));
    if (from == DType::int32) return apply({Opcode::none, Opcode::x0F, 0x5B}, kNoValue, x);
    if (is_float(from) || !has_avx512_) return std::nullopt;
    if (from == DType::int64) return apply({Opcode::xF3, Opcode::x0F, 0xE6, true}, kNoValue, x);
    return apply({wide_ ? Opcode::xF3 : Opcode::xF2, Opcode::x0F, 0x7A, wide_}, kNoValue, x);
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

  int equal_integers(int x, int y) {
    return push({Kind::compare,
                 {x, y, kNoValue},
                 wide_ ? integers(Opcode::x0F38, 0x29) : integers(Opcode::x0F, 0x76)});
  }

  // Only the signedness of `dtype` counts. Flipping the top bit turns one order into the other.
  int less_integers(int x, int y, DType dtype) {
    if (is_unsigned(dtype)) {
      x = floats(kXor, x, sign_bit());
      y = floats(kXor, y, sign_bit());
    }
    return push({Kind::compare,
                 {y, x, kNoValue},
                 wide_ ? integers(Opcode::x0F38, 0x37) : integers(Opcode::x0F, 0x66)});
  }

  int rounded(int x, int direction) {
    constexpr int kQuietly = 8;
    return push({Kind::apply,
                 {kNoValue, x, kNoValue},
                 integers(Opcode::x0F3A, wide_ ? 0x09 : 0x08),
                 direction | kQuietly});
  }

  int magnitude(int x) { return floats(kAnd, x, constant(~std::uint64_t{0} >> (wide_ ? 1 : 33))); }
  int inverted(int x) { return floats(kXor, x, constant(~std::uint64_t{0})); }
  int sign_bit() { return constant(std::uint64_t{1} << (wide_ ? 63 : 31)); }
  int number(double value, DType dtype) { return constant(float_bits(dtype, value).bits); }

  int constant(std::uint64_t bits) {
    const auto same = std::ranges::find_if(steps, [bits](const VectorStep& step) {
      return step.kind == Kind::constant && step.bits == bits;
    });
    return same != steps.end() ? static_cast<int>(same - steps.begin())
                               : push({.kind = Kind::constant, .bits = bits});
  }

  Opcode float_opcode(FloatOpcode byte) const {
    return {wide_ ? Opcode::x66 : Opcode::none, Opcode::x0F, byte, wide_};
  }
  Opcode integers(Opcode::Map map, int byte) const {
    return {Opcode::x66, map, static_cast<std::uint8_t>(byte), wide_};
  }
  int apply(Opcode opcode, int x, int y) { return push({Kind::apply, {x, y, kNoValue}, opcode}); }
  int floats(FloatOpcode byte, int x, int y) { return apply(float_opcode(byte), x, y); }
  int test(FloatTest which, int x, int y) {
    return push({Kind::compare, {x, y, kNoValue}, float_opcode(kCompare), which});
  }

  bool has_avx512_;
  bool wide_;
};

}  // namespace

std::vector<VectorStep> select_instructions(const Pass& pass, VectorSet set) {
  const Program& program = pass.program;
  const std::size_t input_count = pass.operands.size() - program.outputs.size();
  Selector selector(set, pass.lane_bytes);
  std::vector<int> values;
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
    for (std::size_t output = 0; output < program.outputs.size(); ++output) {
      if (program.outputs[output] == values.size())
        selector.store(static_cast<int>(input_count + output), instruction.dtype, value);
    }
    values.push_back(value);
  }
  return std::move(selector.steps);
}

}  // namespace nk::cpu::x86

namespace nk::cpu {

std::optional<int> lane_bytes_of(const Instruction& instruction, DType argument, VectorSet set) {
  int bytes = 0;
  for (const DType dtype : {instruction.dtype, argument}) {
    if (dtype == DType::bool_) continue;
    if (!is_compute_dtype(dtype) || (bytes != 0 && bytes != itemsize(dtype))) return std::nullopt;
    bytes = static_cast<int>(itemsize(dtype));
  }
  if (!x86::Selector(set, bytes).compute(instruction, argument, {})) return std::nullopt;
  return bytes;
}

}  // namespace nk::cpu
