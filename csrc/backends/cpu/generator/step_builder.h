#pragma once

#include <algorithm>

#include "backends/cpu/generator/selection.h"
#include "core/dtype_visit.h"

namespace nk::cpu::x86 {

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
  kConvert,
  kSubtract = 0x5C,
  kMin,
  kDivide,
  kMax,
  kCompare = 0xC2,
};

// Appends single instructions, on lanes of the size that `wide_` says.
class StepBuilder {
 public:
  explicit StepBuilder(VectorSet set) : has_avx512_(set == VectorSet::avx512) {}

  std::vector<VectorStep> steps;

 protected:
  using Kind = VectorStep::Kind;

  int push(const VectorStep& step) {
    steps.push_back(step);
    return static_cast<int>(steps.size()) - 1;
  }

  // Nothing for what the set has no short sequence for. Bools have lanes of the other dtype's size.
  std::optional<int> cast(int x, DType from, DType to);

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

  int magnitude(int x) { return floats(kAnd, x, constant(~std::uint64_t{0} >> (wide_ ? 1 : 33))); }
  int inverted(int x) { return floats(kXor, x, constant(~std::uint64_t{0})); }
  int sign_bit() { return constant(std::uint64_t{1} << (wide_ ? 63 : 31)); }
  int number(double value, DType dtype) { return constant(float_bits(dtype, value).bits); }

  int constant(std::uint64_t bits) {
    if (!wide_) bits = bits << 32 | static_cast<std::uint32_t>(bits);
    const auto same = std::ranges::find_if(steps, [bits](const VectorStep& step) {
      return step.kind == Kind::constant && step.bits == bits;
    });
    return same != steps.end() ? static_cast<int>(same - steps.begin())
                               : push({.kind = Kind::constant, .bits = bits});
  }

  // These two serve masks too: one of ones is a NaN that keeps all its bits.
  int extended_with_sign(int x) { return apply({Opcode::x66, Opcode::x0F38, 0x25}, kNoValue, x); }
  int rounded_to_float32(int x) {
    return apply({Opcode::x66, Opcode::x0F, kConvert, true}, kNoValue, x);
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

  const bool has_avx512_;
  bool wide_ = false;

 private:
  std::optional<int> integer_to_float(int x, DType from, DType to);
  std::optional<int> float_to_integer(int x, DType from, DType to);
};

}  // namespace nk::cpu::x86
