#include <cmath>

#include "backends/cpu/generator/step_builder.h"

namespace nk::cpu::x86 {

std::optional<int> StepBuilder::cast(int x, DType from, DType to) {
  if (from == to) return x;
  if (from == DType::bool_) return floats(kAnd, x, is_float(to) ? number(1, to) : constant(1));
  if (to == DType::bool_)
    return is_float(from) ? test(kNotEqual, x, constant(0))
                          : inverted(equal_integers(x, constant(0)));
  if (is_float(from) != is_float(to))
    return is_float(to) ? integer_to_float(x, from, to) : float_to_integer(x, from, to);
  if (to == DType::float32) return rounded_to_float32(x);
  if (to == DType::float64) return apply({Opcode::none, Opcode::x0F, kConvert}, kNoValue, x);
  if (itemsize(from) == itemsize(to)) return x;
  if (itemsize(from) == 8) return std::nullopt;
  return is_signed(from) ? extended_with_sign(x)
                         : apply({Opcode::x66, Opcode::x0F38, 0x35}, kNoValue, x);  // vpmovzxdq
}

// vcvtdq2ps and its kin. AVX2 has only those from int32.
std::optional<int> StepBuilder::integer_to_float(int x, DType from, DType to) {
  if (from != DType::int32 && !has_avx512_) return std::nullopt;
  const bool gives_single = to == DType::float32;
  Opcode opcode{gives_single ? Opcode::xF2 : Opcode::xF3, Opcode::x0F, 0x7A, itemsize(from) == 8};
  if (is_signed(from)) {
    opcode.byte = gives_single ? 0x5B : 0xE6;
    if (gives_single) opcode.prefix = Opcode::none;
  }
  return apply(opcode, kNoValue, x);
}

std::optional<int> StepBuilder::float_to_integer(int x, DType from, DType to) {
  wide_ = itemsize(to) == 8;
  if (!is_signed(to) || itemsize(from) > itemsize(to) || (wide_ && !has_avx512_))
    return std::nullopt;
  const DType real = wide_ ? DType::float64 : DType::float32;
  x = cast(x, from, real).value();
  // vcvttpd2qq or vcvttps2dq, which give the least integer for whatever does not fit.
  const int whole = apply(
      wide_ ? Opcode{Opcode::x66, Opcode::x0F, 0x7A, true} : Opcode{Opcode::xF3, Opcode::x0F, 0x5B},
      kNoValue, x);
  const int is_too_large = test(kAtMost, number(std::ldexp(1, wide_ ? 63 : 31), real), x);
  const int saturated = floats(kXor, whole, is_too_large);
  return floats(kAndNot, test(kUnordered, x, x), saturated);
}

}  // namespace nk::cpu::x86
