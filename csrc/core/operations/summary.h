#pragma once

#include <cstdint>
#include <string>

#include "core/operations/operation.h"

// An operation in a few words, for people to read.

namespace nk {

// "map(multiply, add)", "sum", "conv2d_backward_data"
std::string kernel_name(const Operation& operation);

// "float32[3, 4]"
std::string operand_text(DType dtype, const Dims& shape);
// The operands that set the size of the work.
std::string main_operands(const Operation& operation);

// The least traffic to memory: each operand's distinct elements, once for reading and once for
// writing.
std::int64_t bytes_touched(const Operation& operation);

}  // namespace nk
