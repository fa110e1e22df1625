#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/generator/assembler.h"
#include "backends/cpu/generator/pass.h"

// Instruction selection: from a program's steps to those of the processor.
namespace nk::cpu::x86 {

inline constexpr int kNoValue = -1;

// Gives one vector, which its position names, or stores one.
struct VectorStep {
  enum class Kind : std::uint8_t {
    // These two fill a vector outside the loop: with copies of all 8 bytes of `bits`, or of
    // `operand`.
    constant,
    uniform,
    load,
    // One byte to each lane, extended by `opcode`.
    load_bytes,
    store,
    // Of lanes that hold 0 or 1.
    store_bytes,
    // `opcode` on args[0] and args[1], or on the second alone.
    apply,
    // The same, giving lanes of ones or zeros.
    compare,
    // args[0] ? args[1] : args[2]
    select,
  };

  Kind kind;
  std::array<int, 3> args{kNoValue, kNoValue, kNoValue};
  Opcode opcode;
  std::optional<std::uint8_t> immediate;
  int operand = 0;
  std::uint64_t bits = 0;
  // Whether the operand has lanes of 4 bytes in a pass with lanes of 8.
  bool is_half = false;

  bool is_invariant() const { return kind <= Kind::uniform; }
};

// The results have the bits that the functions of simd/ give, apart from the payloads of NaNs.
std::vector<VectorStep> select_instructions(const Pass& pass, VectorSet set);

}  // namespace nk::cpu::x86
