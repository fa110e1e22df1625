#include "backends/cpu/generator/assembler.h"

#include <bit>

namespace nk::cpu::x86 {
namespace {

int bit(int number, int place) { return number >> place & 1; }

// The R, X and B bits, which extend register numbers past 7.
int extension_bits(int reg, const Location& other) {
  if (const int* number = std::get_if<int>(&other))
    return bit(reg, 3) << 2 | bit(*number, 4) << 1 | bit(*number, 3);
  const auto& address = std::get<Address>(other);
  return bit(reg, 3) << 2 | bit(address.index.value_or(rax), 3) << 1 | bit(address.base, 3);
}

}  // namespace

void Assembler::vector(Opcode opcode, int reg, int first, const Location& last, Masking masking,
                       bool is_half) {
  if (set_ == VectorSet::avx512) return evex(opcode, reg, first, last, masking, is_half);
  vex(opcode, reg, first, last, !is_half);
}

void Assembler::vex(Opcode opcode, int reg, int first, const Location& last, bool is_long) {
  byte(0xC4);
  byte((~extension_bits(reg, last) & 7) << 5 | opcode.map);
  byte(int{opcode.wide} << 7 | (~first & 15) << 3 | int{is_long} << 2 | opcode.prefix);
  byte(opcode.byte);
  operands(reg, last);
}

void Assembler::evex(Opcode opcode, int reg, int first, const Location& last, Masking masking,
                     bool is_half) {
  const int length = is_half ? 1 : 2;
  byte(0x62);
  byte((~extension_bits(reg, last) & 7) << 5 | bit(~reg, 4) << 4 | opcode.map);
  byte(int{opcode.wide} << 7 | (~first & 15) << 3 | 1 << 2 | opcode.prefix);
  byte(int{masking == Masking::load} << 7 | length << 5 | bit(~first, 4) << 3 |
       int{masking != Masking::none});
  byte(opcode.byte);
  operands(reg, last);
}

void Assembler::integer(Integer opcode, General reg, const Location& other) {
  byte(0x48 | extension_bits(reg, other));
  byte(static_cast<int>(opcode));
  operands(reg, other);
}

void Assembler::load_immediate(General reg, std::uint64_t value) {
  byte(0x48 | bit(reg, 3));
  byte(0xB8 | (reg & 7));
  little_endian(value, 8);
}

void Assembler::decrement(General reg) {
  byte(0x48 | bit(reg, 3));
  byte(0xFF);
  operands(1, reg);
}

void Assembler::prefetch(const Address& address) {
  byte(0x40 | extension_bits(0, address));
  little_endian(0x180F, 2);
  operands(1, address);
}

void Assembler::jump_back_if(Condition condition, std::size_t target) {
  byte(0x0F);
  byte(0x80 | static_cast<int>(condition));
  little_endian(target - (position() + 4), 4);
}

std::size_t Assembler::jump_ahead_if(Condition condition) {
  jump_back_if(condition, position());
  return position();
}

void Assembler::land(std::size_t jump) {
  const std::size_t distance = position() - jump;
  for (std::size_t i = 0; i < 4; ++i)
    code_[jump - 4 + i] = static_cast<std::uint8_t>(distance >> 8 * i);
}

void Assembler::align(std::size_t bytes) {
  constexpr int kBreakpoint = 0xCC;
  while (position() % bytes != 0) byte(kBreakpoint);
}

void Assembler::return_to_caller() {
  // vzeroupper, without which the caller's SSE instructions would be slow.
  little_endian(0x77F8C5, 3);
  byte(0xC3);
}

// A displacement always takes four bytes, since AVX-512 would scale one of a single byte. No base
// is rbp or r13, which cannot go without one.
void Assembler::operands(int reg, const Location& other) {
  const auto fields = [&](int high, int middle, int low) {
    byte(high << 6 | (middle & 7) << 3 | (low & 7));
  };
  if (const int* number = std::get_if<int>(&other)) return fields(3, reg, *number);
  constexpr int kHasIndex = 4;
  const auto& [base, displacement, index, scale] = std::get<Address>(other);
  fields(displacement == 0 ? 0 : 2, reg, index ? kHasIndex : int{base});
  if (index) fields(std::countr_zero(static_cast<unsigned>(scale)), *index, base);
  if (displacement != 0) little_endian(displacement, 4);
}

void Assembler::little_endian(std::uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) byte(static_cast<std::uint8_t>(value >> 8 * i));
}

}  // namespace nk::cpu::x86
