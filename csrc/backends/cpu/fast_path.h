#pragma once

#include <cstdint>

#include "core/operations/program.h"

namespace nk::cpu {

// Adjacent elements, or with no `data` one value that stands for them all.
struct FastOperand {
  const void* data = nullptr;
  ScalarBits value;
};

// Whether `apply_fast_path` takes `op` on such arrays.
bool has_fast_loop(ScalarOp op, DType dtype);
// Whether it takes about as long as a copy.
bool is_light_loop(ScalarOp op);

// Gives what a map of `op` alone would, on this thread and with nothing prepared. A unary operation
// ignores `x2`.
void apply_fast_path(ScalarOp op, DType dtype, void* result, FastOperand x1, FastOperand x2,
                     std::int64_t count);
// The same for a cast or a copy, whose operands do not overlap. Only a copy takes bools.
void cast_fast_path(DType to, void* result, DType from, const void* x, std::int64_t count);
// The element is the low bytes of `value`.
void fill_fast_path(DType dtype, void* result, ScalarBits value, std::int64_t count);

}  // namespace nk::cpu
