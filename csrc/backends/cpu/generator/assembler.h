#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "backends/cpu/kernel_set.h"

// Encodes the few forms of x86-64 instruction that generated loops use. The names of the fields are
// those of Intel's manual, volume 2, chapter 2.
namespace nk::cpu::x86 {

// General registers, by their numbers.
enum General : std::uint8_t { rax = 0, rcx = 1, rdx = 2, rsi = 6, rdi = 7, r8 = 8, r9, r10, r11 };

// base + index * scale + displacement
struct Address {
  General base;
  std::int32_t displacement = 0;
  std::optional<General> index;
  int scale = 1;
};

// What an instruction's r/m field names: a register, by its number, or memory.
using Location = std::variant<int, Address>;

// Of a vector instruction, which AVX2 and AVX-512 mostly share.
struct Opcode {
  enum Prefix : std::uint8_t { none, x66, xF3, xF2 };
  enum Map : std::uint8_t { x0F = 1, x0F38, x0F3A };

  Prefix prefix = none;
  Map map = x0F;
  std::uint8_t byte = 0;
  // The W bit, which as a rule means lanes of 8 bytes.
  bool wide = false;
};

// Whether an AVX-512 instruction touches only the lanes of mask register 1.
enum class Masking : std::uint8_t { none, store, load };

// Of an instruction on general registers: `reg` is the destination unless it is a store.
enum class Integer : std::uint8_t {
  add_to_memory = 0x01,
  subtract = 0x2B,
  exclusive_or = 0x33,
  compare = 0x3B,
  store_byte = 0x88,
  store = 0x89,
  load_byte = 0x8A,
  load = 0x8B,
  load_address = 0x8D,
};

enum class Condition : std::uint8_t {
  not_zero = 5,
  not_negative = 9,
  at_least = 13,
  at_most = 14,
  above = 15
};

class Assembler {
 public:
  explicit Assembler(VectorSet set) : set_(set) {}

  // On whole vectors, or their lower halves. `first` is the first source, or 0 where the
  // instruction has only one.
  void vector(Opcode opcode, int reg, int first, const Location& last,
              Masking masking = Masking::none, bool is_half = false);
  // With the VEX prefix whatever the set, and on 16 bytes unless `is_long`.
  void vex(Opcode opcode, int reg, int first, const Location& last, bool is_long = false);
  void integer(Integer opcode, General reg, const Location& other);
  void load_immediate(General reg, std::uint64_t value);
  void decrement(General reg);
  // Into the nearest cache. The address need not exist.
  void prefetch(const Address& address);
  // Such as an instruction's immediate operand.
  void byte(int value) { code_.push_back(static_cast<std::uint8_t>(value)); }

  std::size_t position() const { return code_.size(); }
  void jump_back_if(Condition condition, std::size_t target);
  // Gives what `land` needs to make it jump there.
  std::size_t jump_ahead_if(Condition condition);
  void land(std::size_t jump);
  void align(std::size_t bytes);
  void return_to_caller();

  const std::vector<std::uint8_t>& code() const { return code_; }

 private:
  void evex(Opcode opcode, int reg, int first, const Location& last, Masking masking, bool is_half);
  void operands(int reg, const Location& other);
  void little_endian(std::uint64_t value, int bytes);

  VectorSet set_;
  std::vector<std::uint8_t> code_;
};

}  // namespace nk::cpu::x86
