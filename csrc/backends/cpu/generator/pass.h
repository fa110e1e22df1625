#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "backends/cpu/kernel_set.h"
#include "core/operations/program.h"

namespace nk::cpu {

// Neighbouring steps of a tile program, which become one loop of machine code.
struct Pass {
  struct Operand {
    // One value for a whole row. A bool has kUniformCopies of it.
    bool is_uniform = false;
    bool moves_with_rows = false;
    // Whether it is an output that may be stored past the caches.
    bool may_stream = false;

    auto fields() const { return std::tie(is_uniform, moves_with_rows, may_stream); }
    bool operator==(const Operand&) const = default;
  };

  // Each output is stored as soon as it has been computed and every input has been loaded.
  Program program;
  // The inputs, then the outputs.
  std::vector<Operand> operands;
  // 4 or 8. Bools fill lanes of this size with ones or zeros. Where it is 8, values of 4 bytes lie
  // side by side in the lower half of a vector.
  int lane_bytes = 0;

  auto fields() const { return std::tie(program, operands, lane_bytes); }
  bool operator==(const Pass&) const = default;
};

// The lanes that an instruction needs at least: of 4 or 8 bytes, or 0 if it has only bools. Nothing
// if it cannot be generated. `argument` is the dtype of its last argument.
std::optional<int> lane_bytes_of(const Instruction& instruction, DType argument, VectorSet set);

}  // namespace nk::cpu
