#pragma once

#include <cstdint>

// Neighbouring steps of float arithmetic, as code for a machine with one accumulator. That is
// several vectors long and lives in the processor's registers, so a result that only the next step
// reads is never stored. Each step rounds just as it does alone.
namespace nk::cpu {

enum class FusedOp : std::uint8_t {
  multiply,
  add,
  subtract,
  subtract_from,
  divide,
  divide_into,
  maximum,
  minimum,
  // These give a mask: lanes whose bits are all set or all clear.
  less,
  less_equal,
  greater,
  greater_equal,
  // Replaces a mask's set lanes with the operand's, and the others with the alternative's.
  select,
  // A multiply that starts `pairs` pairs of instructions, each a multiply by this same operand and
  // the addition of a uniform one. They run as one loop, which spares their dispatch.
  horner,
  // These take no operand.
  square,
  negative,
  abs,
  round,
  sqrt,
};

// Where a value lies in a tile.
struct FusedPlace {
  enum class Kind : std::uint8_t {
    none,
    vectors,
    // The same along a row.
    uniform,
    // Vectors that may be stored past the caches.
    output,
  };

  Kind kind = Kind::none;
  int value = 0;
  std::int64_t row_bytes = 0;
  // All ones, or 0 for a temporary, whose start serves every column.
  std::int64_t column_mask = 0;
};

// Loads the accumulator from `source`, applies `op` with `operand`, and stores to `target`, leaving
// out whichever has no place.
struct FusedInstruction {
  FusedPlace source;
  FusedPlace operand;
  FusedPlace alternative;
  FusedPlace target;
  FusedOp op;
  bool is_last = false;
  int pairs = 0;
};

}  // namespace nk::cpu
