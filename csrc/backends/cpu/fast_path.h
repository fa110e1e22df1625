#pragma once

#include <cstdint>

#include "core/operations/program.h"

namespace nk::cpu {

// Adjacent elements, or with no `data` one value that stands for them all.
struct FastOperand {
  const void* data = nullptr;
  ScalarBits value;
};

// Gives what a map of `op` alone would, on this thread and with nothing prepared. `computes_in`
// must allow the dtype, which is not bool; or these are complex arrays to add, subtract or
// multiply. A unary operation ignores `x2`.
void apply_fast_path(ScalarOp op, DType dtype, void* result, FastOperand x1, FastOperand x2,
                     std::int64_t count);
// The same for a cast or a copy, whose operands do not overlap. Only a copy takes bools.
void cast_fast_path(DType to, void* result, DType from, const void* x, std::int64_t count);
// For a compute dtype other than bool.
void fill_fast_path(DType dtype, void* result, ScalarBits value, std::int64_t count);

}  // namespace nk::cpu
