#pragma once

#include "core/operations/program.h"

// A program widens integers of one and two bytes to int32 for each operation. A vector holds more
// of them as they are, so the CPU undoes that wherever the bits stay the same.
namespace nk::cpu {

// Whether the low bits of an integer result depend only on those of the arguments.
constexpr bool wraps(ScalarOp op) {
  using enum ScalarOp;
  return op == add || op == subtract || op == multiply || op == square || op == negative ||
         op == bitwise_invert || op == bitwise_and || op == bitwise_or || op == bitwise_xor;
}

// Whether it only needs the order of its arguments.
constexpr bool compares(ScalarOp op) {
  return op == ScalarOp::maximum || op == ScalarOp::minimum ||
         info(op).rule == TypeRule::comparison;
}

constexpr bool shifts(ScalarOp op) {
  return op == ScalarOp::shift_left || op == ScalarOp::shift_right;
}

constexpr bool divides(ScalarOp op) {
  return op == ScalarOp::floor_divide || op == ScalarOp::remainder;
}

constexpr bool changes_sign_bit(ScalarOp op) {
  return op == ScalarOp::abs || op == ScalarOp::negative;
}

constexpr bool is_narrow(DType dtype) { return is_integer(dtype) && itemsize(dtype) < 4; }

// An equal program that selects, counts bits, takes signs and magnitudes, and applies those kinds
// of operation, in narrow dtypes too. A narrow division's divisor is one int32 for all elements.
// float16 needs no widening to have its sign bit changed.
Program narrowed(const Program& program);

}  // namespace nk::cpu
