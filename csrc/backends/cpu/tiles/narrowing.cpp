#include "backends/cpu/tiles/narrowing.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace nk::cpu {
namespace {

using Kind = Instruction::Kind;

// Bounds the depth of recursion, and keeps the new values' numbers within a ValueId.
constexpr std::size_t kLongestProgram = 512;

bool is_integer_or_bool(DType dtype) { return is_integer(dtype) || dtype == DType::bool_; }

// Whether the integer dtype `wide` has every value of `dtype`.
bool holds(DType wide, DType dtype) {
  return is_integer(wide) && is_integer_or_bool(dtype) && promote(wide, dtype) == wide;
}

// Writes the new program on demand, so that a wide value that nothing needs is never computed.
class Narrower {
 public:
  explicit Narrower(const Program& program) : old_(program) {
    for (const Instruction& instruction : program.instructions) {
      const ValueId* args = instruction.args.data();
      is_invariant_.push_back(instruction.kind != Kind::input && instruction.kind != Kind::index &&
                              std::all_of(args, args + value_arg_count(instruction),
                                          [&](ValueId arg) { return is_invariant_[arg]; }));
      ranges_.push_back(range_of(instruction));
    }
  }

  Program finish() && {
    for (const ValueId output : old_.outputs) new_.outputs.push_back(exact(output));
    return std::move(new_);
  }

 private:
  DType range_of(const Instruction& step) const {
    if (!is_integer(step.dtype)) return step.dtype;
    const auto [x, y, z] = step.args;
    if (step.kind == Kind::cast && holds(step.dtype, ranges_[x])) return ranges_[x];
    if (step.kind == Kind::apply && compares(step.op)) return promote(ranges_[x], ranges_[y]);
    return step.dtype;
  }

  ValueId exact(ValueId value) { return as(value, old_.dtype_of(value)); }

  // The old value, cast to its own dtype or to a narrow one.
  ValueId as(ValueId value, DType dtype) {
    if (const auto known = made_.find({value, dtype}); known != made_.end()) return known->second;
    const std::optional<ValueId> narrow = is_narrow(dtype) ? in_width(value, dtype) : std::nullopt;
    const ValueId result = narrow                          ? *narrow
                           : dtype == old_.dtype_of(value) ? copy(value)
                                                           : new_.cast(exact(value), dtype);
    return made_[{value, dtype}] = result;
  }

  // The low bits of an integer, if they can be had without the others.
  std::optional<ValueId> in_width(ValueId value, DType dtype) {
    Instruction step = old_.instructions[value];
    if (!is_integer(step.dtype) || itemsize(step.dtype) < itemsize(dtype) || is_invariant_[value])
      return std::nullopt;
    const auto [x, y, z] = step.args;
    if (step.kind == Kind::cast && is_integer_or_bool(old_.dtype_of(x))) return as(x, dtype);
    if (step.kind == Kind::select)
      return push({Kind::select, dtype, {}, {exact(x), as(y, dtype), as(z, dtype)}});
    if (step.kind != Kind::apply) return std::nullopt;
    if (wraps(step.op)) {
      for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = as(step.args[i], dtype);
      step.dtype = dtype;
      return push(step);
    }
    if (shifts(step.op)) return shift(step, dtype);
    if (divides(step.op) || step.op == ScalarOp::abs || step.op == ScalarOp::sign)
      return by_sign(step, dtype);
    if (step.op == ScalarOp::count_ones && dtype == DType::uint8 &&
        (fits(x, dtype) || is_magnitude_of_byte(x)))
      return push({Kind::apply, dtype, step.op, {as(x, dtype)}});
    return compares(step.op) ? comparison(step, dtype, dtype) : std::nullopt;
  }

  // These depend on their argument's sign, and so are computed in the dtype that it came from.
  std::optional<ValueId> by_sign(const Instruction& step, DType dtype) {
    const ValueId x = before_widening(step.args[0]);
    const DType own = old_.dtype_of(x);
    if (step.dtype != DType::int32 || !is_narrow(own) || itemsize(own) != itemsize(dtype))
      return std::nullopt;
    if (divides(step.op)) {
      if (!is_invariant_[step.args[1]]) return std::nullopt;
      return new_.cast(push({Kind::apply, own, step.op, {exact(x), exact(step.args[1])}}), dtype);
    }
    if (is_signed(own)) return new_.cast(push({Kind::apply, own, step.op, {exact(x)}}), dtype);
    if (step.op == ScalarOp::abs) return as(x, dtype);
    return new_.cast(new_.cast(exact(x), DType::bool_), dtype);
  }

  bool is_magnitude_of_byte(ValueId value) const {
    const Instruction& step = old_.instructions[value];
    if (step.kind == Kind::cast && itemsize(step.dtype) >= 4 && is_integer(step.dtype))
      return is_magnitude_of_byte(step.args[0]);
    return step.kind == Kind::apply && step.op == ScalarOp::abs && step.dtype == DType::int32 &&
           fits(step.args[0], DType::int8);
  }

  // A left shift needs only the low bits of its value. The count must not wrap into range.
  std::optional<ValueId> shift(const Instruction& step, DType dtype) {
    const ValueId x = step.args[0];
    const ValueId count = step.args[1];
    if (step.op == ScalarOp::shift_right && !fits(x, dtype)) return std::nullopt;
    if (fits(count, dtype))
      return push({Kind::apply, dtype, step.op, {as(x, dtype), as(count, dtype)}});
    if (!is_invariant_[count]) return std::nullopt;
    const ValueId given = new_.cast(exact(count), DType::uint64);
    const ValueId bounded =
        new_.apply(ScalarOp::minimum, given, new_.constant({64}, DType::uint64));
    return push({Kind::apply, dtype, step.op, {as(x, dtype), new_.cast(bounded, dtype)}});
  }

  // Whether it varies, and came from a dtype whose every value `dtype` has.
  bool fits(ValueId value, DType dtype) const {
    return !is_invariant_[value] && came_from_within(value, dtype);
  }
  bool came_from_within(ValueId value, DType dtype) const { return holds(dtype, ranges_[value]); }

  ValueId copy(ValueId value) {
    Instruction step = old_.instructions[value];
    if (step.kind == Kind::apply && info(step.op).rule == TypeRule::comparison) {
      for (const DType dtype : {DType::uint8, DType::int8, DType::uint16, DType::int16}) {
        if (const auto narrow = comparison(step, dtype, DType::bool_)) return *narrow;
      }
    }
    if (const std::optional<ValueId> half = signed_half(step))
      return push({Kind::apply, step.dtype, old_.instructions[step.args[0]].op, {exact(*half)}});
    // A cast need not go through a wider integer.
    if (step.kind == Kind::cast) step.args[0] = before_widening(step.args[0]);
    for (int i = 0; i < value_arg_count(step); ++i) step.args[i] = exact(step.args[i]);
    return step.kind == Kind::cast ? new_.cast(step.args[0], step.dtype) : push(step);
  }

  // The float16 of which a step only changes the sign bit, by way of a wider float.
  std::optional<ValueId> signed_half(const Instruction& step) const {
    if (step.kind != Kind::cast || step.dtype != DType::float16) return std::nullopt;
    const Instruction& change = old_.instructions[step.args[0]];
    if (change.kind != Kind::apply || !changes_sign_bit(change.op) || !is_float(change.dtype))
      return std::nullopt;
    const Instruction& widening = old_.instructions[change.args[0]];
    if (widening.kind != Kind::cast || old_.dtype_of(widening.args[0]) != step.dtype)
      return std::nullopt;
    return widening.args[0];
  }

  // Nothing unless each argument fits `dtype`, but for one that is the same for all elements.
  std::optional<ValueId> comparison(const Instruction& step, DType dtype, DType result) {
    const ValueId x = step.args[0];
    const ValueId y = step.args[1];
    const DType wide = old_.dtype_of(x);
    const ValueId other = fits(x, dtype) ? y : x;
    if (!holds(wide, dtype) || !(fits(x, dtype) || fits(y, dtype)) ||
        !(fits(other, dtype) || is_invariant_[other]))
      return std::nullopt;
    const ValueId narrow = push({Kind::apply, result, step.op, {as(x, dtype), as(y, dtype)}});
    if (came_from_within(other, dtype)) return narrow;

    // A scalar is known only at run time, and may be out of range. Every value in range then
    // compares with it alike, its own low bits included. Only the last choice is for each element.
    const ValueId scalar = exact(other);
    const ValueId wrapped = new_.cast(as(other, dtype), wide);
    const ValueId in_range = push({Kind::apply, DType::bool_, ScalarOp::equal, {wrapped, scalar}});
    Instruction outside = step;
    outside.args = {other == x ? scalar : wrapped, other == x ? wrapped : scalar};
    const ValueId verdict = push(outside);
    if (result == DType::bool_)
      return push({Kind::select, result, {}, {in_range, narrow, verdict}});
    // A maximum or a minimum is then either the scalar or the element.
    const ValueId wins = push({Kind::apply, DType::bool_, ScalarOp::equal, {verdict, scalar}});
    const ValueId winner =
        push({Kind::select, dtype, {}, {wins, as(other, dtype), as(other == x ? y : x, dtype)}});
    return push({Kind::select, dtype, {}, {in_range, narrow, winner}});
  }

  // The same number, in the dtype that it had first.
  ValueId before_widening(ValueId value) const {
    const Instruction& step = old_.instructions[value];
    const bool widens = step.kind == Kind::cast && holds(step.dtype, old_.dtype_of(step.args[0]));
    return widens ? before_widening(step.args[0]) : value;
  }

  ValueId push(const Instruction& instruction) {
    new_.instructions.push_back(instruction);
    return static_cast<ValueId>(new_.instructions.size() - 1);
  }

  const Program& old_;
  Program new_;
  // By old value: whether it comes from scalars alone.
  std::vector<bool> is_invariant_;
  // And the narrowest dtype that is known to hold it.
  std::vector<DType> ranges_;
  std::map<std::pair<ValueId, DType>, ValueId> made_;
};

}  // namespace

Program narrowed(const Program& program) {
  const auto is_narrow_value = [](const Instruction& step) {
    return is_narrow(step.dtype) || step.dtype == DType::float16;
  };
  // A step that faults must run even if nothing uses its value.
  if (std::ranges::none_of(program.instructions, is_narrow_value) || program.may_fault() ||
      program.instructions.size() > kLongestProgram)
    return program;
  return Narrower(program).finish();
}

}  // namespace nk::cpu
