#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <tuple>

#include "core/dtype.h"
#include "core/operations/saved_names.h"
#include "core/scalar_bits.h"
#include "core/scalar_op.h"
#include "core/support/small_vector.h"

namespace nk {

// The position of an instruction in its program, which names the value that it gives.
using ValueId = std::uint16_t;

struct Instruction {
  enum class Kind : std::uint8_t {
    // The element of input args[0], in that operand's dtype. Any non-zero byte of a bool is true.
    input,
    // Run-time scalar args[0], in a compute dtype.
    scalar,
    // The element's position, as uint32 or uint64. Only in a one-dimensional map.
    index,
    // Value args[0] in another dtype. Integers wrap; a float truncates toward zero and saturates,
    // with NaN giving 0; a float result is rounded once, to nearest even; bool is "not zero".
    cast,
    // args[0] (bool) ? args[1] : args[2], in a compute dtype.
    select,
    // `op` on the first `arity` args, which share a dtype that `computes_in` allows.
    apply,
    // `bits`, in a compute dtype.
    constant,
    // The bits of args[0], from a float to the unsigned integer of its size, or back.
    bitcast,
    // A part of the complex value args[0].
    real,
    imag,
    // The complex number whose parts are args[0] and args[1].
    complex,
  };

  Kind kind;
  // Of the value given.
  DType dtype;
  ScalarOp op{};
  std::array<ValueId, 3> args{};
  std::uint64_t bits = 0;

  auto fields() const { return std::tie(kind, dtype, op, args, bits); }
  bool operator==(const Instruction&) const = default;
};

NK_SAVED_NAMES(Instruction, "kind", "dtype", "op", "args", "bits");
NK_SAVED_NAMES(Instruction::Kind, "input", "scalar", "index", "cast", "select", "apply", "constant",
               "bitcast", "real", "imag", "complex");

// How many of its `args` are earlier values.
int value_arg_count(const Instruction& instruction);

// Straight-line scalar code, run once for each element. Storage dtypes (the narrow floats and
// integers) appear only as inputs and in casts. A complex value is only loaded and taken apart, or
// put together and stored.
struct Program {
  SmallVector<Instruction, 12> instructions;
  // The value stored to each output, already in that operand's dtype.
  SmallVector<ValueId, 2> outputs;

  DType dtype_of(ValueId value) const { return instructions[value].dtype; }

  // The methods below append instructions, and return the new value.
  ValueId input(std::size_t operand, DType dtype);
  ValueId scalar(std::size_t slot, DType dtype);
  ValueId index(DType dtype);
  ValueId constant(ScalarBits value, DType dtype);
  // Refuses to drop an imaginary part: take `real` first.
  ValueId cast(ValueId value, DType dtype);
  ValueId bitcast(ValueId value, DType dtype);
  // Of a real value, itself and 0.
  ValueId real(ValueId value);
  ValueId imag(ValueId value);
  // From two values of float32, or of float64.
  ValueId complex(ValueId real_part, ValueId imaginary_part);
  // These take values of one dtype, storage dtypes and bool included: they widen them, and narrow
  // the result again. Only `select` takes complex ones.
  ValueId select(ValueId condition, ValueId if_true, ValueId if_false);
  ValueId apply(ScalarOp op, ValueId x);
  ValueId apply(ScalarOp op, ValueId x1, ValueId x2);

  // Removes the steps that no output needs. Inputs, and steps that can raise a Fault, stay.
  void drop_unused();

  // Whether running it can raise a Fault.
  bool may_fault() const;
  bool has(Instruction::Kind kind) const;
  // For one element, in a product's multiply-adds, of which a step costs several.
  double arithmetic() const { return 8.0 * static_cast<double>(instructions.size()); }
  // `head`, then the distinct functions that it applies: "sum(multiply, add)".
  std::string label(std::string_view head) const;

  auto fields() const { return std::tie(instructions, outputs); }
  bool operator==(const Program&) const = default;
};

NK_SAVED_NAMES(Program, "instructions", "outputs");

// One input, cast and stored.
Program cast_program(DType from, DType to);

}  // namespace nk
