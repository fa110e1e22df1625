#include "backends/cpu/generator/loop.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/generator/registers.h"

namespace nk::cpu::x86 {
namespace {

// The arguments of a LoopFunction, by System V's convention. The fifth is r8, which slot_address
// reads. No callee-saved register is touched, nor the stack.
constexpr General kPointers = rdi;
constexpr General kRowBytes = rsi;
constexpr General kRowsLeft = rdx;
constexpr General kColumns = rcx;
constexpr General kColumn = rax;
// The row of the operand that was touched last.
constexpr General kRow = r9;

// AVX2 lacks mask registers, and so gives up two of its vector registers.
constexpr int kTemporaryVector = 14;
constexpr int kTailVector = 15;
constexpr int kTailMask = 1;
constexpr int kComparisonMask = 2;

// With several streams and long arithmetic, the processor's own prefetcher falls behind.
constexpr int kPrefetchBytes = 1536;

int vector_bytes(VectorSet set) { return set == VectorSet::avx512 ? 64 : 32; }

class LoopWriter {
 public:
  LoopWriter(const Pass& pass, VectorSet set)
      : pass_(pass),
        has_avx512_(set == VectorSet::avx512),
        wide_(pass.lane_bytes == 8),
        lanes_(vector_bytes(set) / pass.lane_bytes),
        steps_(select_instructions(pass, set)),
        assembler_(set),
        registers_(assembler_, steps_, has_avx512_ ? 32 : kTemporaryVector) {}

  LoopCode write() && {
    function();
    std::size_t streaming_start = 0;
    if (std::ranges::any_of(pass_.operands, &Pass::Operand::may_stream)) {
      assembler_.align(kCacheLine);
      streaming_start = assembler_.position();
      streams_ = true;
      function();
    }
    return {assembler_.code(), streaming_start, registers_.slot_count() * kWidestVectorBytes};
  }

 private:
  using Kind = VectorStep::Kind;

  void function() {
    if (has_avx512_) {
      assembler_.vex({Opcode::none, Opcode::x0F, 0x90}, kTailMask, 0, slot_address(0));  // kmovw
    } else {
      assembler_.vector(moving(0x10), kTailVector, 0, slot_address(0));
    }
    fill_invariants(false);
    const std::size_t next_row = assembler_.position();
    fill_invariants(true);
    assembler_.integer(Integer::exclusive_or, kColumn, kColumn);
    if (registers_.most_copies() > 1) loop(registers_.most_copies());
    loop(1);
    assembler_.integer(Integer::compare, kColumn, kColumns);
    const std::size_t has_no_tail = assembler_.jump_ahead_if(Condition::at_least);
    body(1, true);
    assembler_.land(has_no_tail);
    for (int operand = 0; operand < std::ssize(pass_.operands); ++operand) {
      if (!pass_.operands[operand].moves_with_rows) continue;
      assembler_.integer(Integer::load, r10, Address{kRowBytes, 8 * operand});
      assembler_.integer(Integer::add_to_memory, r10, Address{kPointers, 8 * operand});
    }
    assembler_.decrement(kRowsLeft);
    assembler_.jump_back_if(Condition::not_zero, next_row);
    assembler_.return_to_caller();
  }

  void fill_invariants(bool of_one_row) {
    row_operand_ = kNoValue;
    for (int value = 0; value < std::ssize(steps_); ++value) {
      const VectorStep& step = steps_[value];
      const bool moves = step.kind == Kind::uniform && pass_.operands[step.operand].moves_with_rows;
      if (!step.is_invariant() || moves != of_one_row) continue;
      Address source = slot_address(1);
      if (step.kind == Kind::constant) {
        assembler_.load_immediate(r10, step.bits);
        assembler_.integer(Integer::store, r10, source);
      } else {
        source = row_of(step.operand);
      }
      const Location home = registers_.home_of(value);
      const int* kept = std::get_if<int>(&home);
      const bool has_8_bytes = step.kind == Kind::constant || (wide_ && !step.is_half);
      const Opcode broadcast{Opcode::x66, Opcode::x0F38,
                             static_cast<std::uint8_t>(has_8_bytes ? 0x19 : 0x18),
                             has_8_bytes && has_avx512_};
      assembler_.vector(broadcast, kept != nullptr ? *kept : 0, 0, source);
      if (kept == nullptr) assembler_.vector(moving(0x11), 0, 0, home);
    }
  }

  // Runs while `copies` whole vectors are left.
  void loop(int copies) {
    const auto compare_end = [&] {
      assembler_.integer(Integer::load_address, r10, Address{kColumn, copies * lanes_});
      assembler_.integer(Integer::compare, r10, kColumns);
    };
    compare_end();
    const std::size_t is_short = assembler_.jump_ahead_if(Condition::above);
    const std::size_t top = assembler_.position();
    body(copies, false);
    assembler_.integer(Integer::load, kColumn, r10);
    compare_end();
    assembler_.jump_back_if(Condition::at_most, top);
    assembler_.land(is_short);
  }

  void body(int copies, bool is_tail) {
    is_tail_ = is_tail;
    prefetches_ = !is_tail && copies == registers_.most_copies();
    row_operand_ = kNoValue;
    registers_.start_body(copies);
    for (int step = 0; step < std::ssize(steps_); ++step) {
      for (copy_ = 0; copy_ < copies && !steps_[step].is_invariant(); ++copy_) {
        registers_.start_step(step, copy_);
        write_step(steps_[step]);
      }
    }
  }

  void write_step(const VectorStep& step) {
    switch (step.kind) {
      case Kind::load: return load(step);
      case Kind::load_bytes: return load_bytes(step);
      case Kind::store: return store(step, stored(step));
      case Kind::store_bytes: return store_bytes(step.operand, stored(step));
      case Kind::select: return select(step.args);
      default: return apply(step);
    }
  }

  void apply(const VectorStep& step) {
    const int first = step.args[0] == kNoValue ? 0 : registers_.in_register(step.args[0]);
    const Location last = registers_.anywhere(step.args[1]);
    const int result = registers_.result();
    const bool gives_mask = step.kind == Kind::compare && has_avx512_;
    assembler_.vector(step.opcode, gives_mask ? kComparisonMask : result, first, last);
    if (step.immediate) assembler_.byte(*step.immediate);
    // vpmovm2d
    if (gives_mask)
      assembler_.vector({Opcode::xF3, Opcode::x0F38, 0x38, step.opcode.wide}, result, 0,
                        kComparisonMask);
  }

  void select(const std::array<int, 3>& args) {
    const auto [mask, if_set, if_clear] = args;
    if (has_avx512_) {
      const int first = registers_.in_register(if_set);
      const Location last = registers_.anywhere(if_clear);
      // vpternlogd, with the truth table of a ? b : c
      assembler_.vector({Opcode::x66, Opcode::x0F3A, 0x25}, registers_.result_holding(mask), first,
                        last);
      return assembler_.byte(0xCA);
    }
    const int chooser = registers_.in_register(mask);
    const int first = registers_.in_register(if_clear);
    const Location last = registers_.anywhere(if_set);
    assembler_.vector({Opcode::x66, Opcode::x0F3A, 0x4A}, registers_.result(), first,
                      last);  // vblendvps
    assembler_.byte(chooser << 4);
  }

  // Once for each cache line of the main loop.
  void prefetch_beyond(Address elements) {
    if (!prefetches_ || elements.displacement % kCacheLine != 0) return;
    elements.displacement += kPrefetchBytes;
    assembler_.prefetch(elements);
  }

  void load(const VectorStep& step) {
    const Address source = elements_of(step);
    prefetch_beyond(source);
    const int result = registers_.result();
    if (is_tail_ && !has_avx512_) return move_masked(0x2C, result, source, step);
    assembler_.vector(moving(0x10, step.is_half), result, 0, source,
                      is_tail_ ? Masking::load : Masking::none, step.is_half);
  }

  // AVX2's vmaskmovps, to a register (0x2C) or from one (0x2E).
  void move_masked(std::uint8_t byte, int vector, const Address& tail, const VectorStep& step) {
    // vcvtpd2ps halves a mask's lanes.
    if (step.is_half)
      assembler_.vector({Opcode::x66, Opcode::x0F, 0x5A}, kTemporaryVector, 0, kTailVector);
    assembler_.vector({Opcode::x66, Opcode::x0F38, byte}, vector,
                      step.is_half ? kTemporaryVector : kTailVector, tail, Masking::none,
                      step.is_half);
  }

  int stored(const VectorStep& step) {
    const int vector = registers_.in_register(step.args[0]);
    registers_.free_arguments();
    return vector;
  }

  void store(const VectorStep& step, int vector) {
    const Address target = elements_of(step);
    if (is_tail_ && !has_avx512_) return move_masked(0x2E, vector, target, step);
    const bool streams = streams_ && !is_tail_ && pass_.operands[step.operand].may_stream;
    if (!streams) prefetch_beyond(target);
    assembler_.vector(moving(streams ? 0x2B : 0x11, step.is_half), vector, 0, target,
                      is_tail_ ? Masking::store : Masking::none, step.is_half);
  }

  void load_bytes(const VectorStep& step) {
    const int operand = step.operand;
    const bool is_uniform = pass_.operands[operand].is_uniform;
    Address source = is_uniform ? row_of(operand) : elements_of(operand, 1);
    const bool is_partial = is_tail_ && !is_uniform;
    if (is_partial && !has_avx512_) {
      copy_tail_bytes(source, false);
      source = slot_address(1);
    }
    assembler_.vector(step.opcode, registers_.result(), 0, source,
                      is_partial ? Masking::load : Masking::none, step.is_half);
  }

  void store_bytes(int operand, int vector) {
    const Address target = elements_of(operand, 1);
    if (has_avx512_) {
      // vpmovdb or vpmovqb
      return assembler_.vector(
          {Opcode::xF3, Opcode::x0F38, static_cast<std::uint8_t>(wide_ ? 0x32 : 0x31)}, vector, 0,
          target, is_tail_ ? Masking::store : Masking::none);
    }
    constexpr Opcode kPackToShorts{Opcode::x66, Opcode::x0F, 0x6B};
    constexpr Opcode kPackToBytes{Opcode::x66, Opcode::x0F, 0x63};
    constexpr int kPacked = kTemporaryVector;
    assembler_.vector({Opcode::x66, Opcode::x0F3A, 0x39}, vector, 0, kPacked);  // vextracti128
    assembler_.byte(1);
    assembler_.vex(kPackToShorts, kPacked, vector, kPacked);
    if (wide_) assembler_.vex(kPackToShorts, kPacked, kPacked, kPacked);
    assembler_.vex(kPackToBytes, kPacked, kPacked, kPacked);
    // vmovd or vmovq
    assembler_.vex({Opcode::x66, Opcode::x0F, 0x7E, !wide_}, kPacked, 0,
                   is_tail_ ? slot_address(1) : target);
    if (is_tail_) copy_tail_bytes(target, true);
  }

  // Between a row's last bytes and a slot, one by one, since AVX2 has no masked move of bytes.
  void copy_tail_bytes(const Address& tail, bool to_row) {
    assembler_.integer(Integer::load_address, kRow, tail);
    row_operand_ = kNoValue;
    assembler_.integer(Integer::load_address, r10, Address{kColumns, -1});
    assembler_.integer(Integer::subtract, r10, kColumn);
    const Address in_row{kRow, 0, r10};
    Address in_slot = slot_address(1);
    in_slot.index = r10;
    const std::size_t top = assembler_.position();
    assembler_.integer(Integer::load_byte, r11, to_row ? in_slot : in_row);
    assembler_.integer(Integer::store_byte, r11, to_row ? in_row : in_slot);
    assembler_.decrement(r10);
    assembler_.jump_back_if(Condition::not_negative, top);
  }

  Address row_of(int operand) {
    if (std::exchange(row_operand_, operand) != operand)
      assembler_.integer(Integer::load, kRow, Address{kPointers, 8 * operand});
    return {kRow};
  }

  Address elements_of(int operand, int item_bytes) {
    return {row_of(operand).base, copy_ * lanes_ * item_bytes, kColumn, item_bytes};
  }

  Address elements_of(const VectorStep& step) {
    return elements_of(step.operand, step.is_half ? 4 : pass_.lane_bytes);
  }

  // vmovups to a register (0x10) or from one (0x11), or vmovntps (0x2B).
  Opcode moving(std::uint8_t byte, bool is_half = false) const {
    const bool wide = wide_ && !is_half;
    return {wide ? Opcode::x66 : Opcode::none, Opcode::x0F, byte, wide};
  }

  const Pass& pass_;
  const bool has_avx512_;
  const bool wide_;
  const int lanes_;
  const std::vector<VectorStep> steps_;
  Assembler assembler_;
  Registers registers_;
  bool streams_ = false;
  bool is_tail_ = false;
  bool prefetches_ = false;
  int copy_ = 0;
  // Whose row is in kRow.
  int row_operand_ = kNoValue;
};

}  // namespace

LoopCode write_loop(const Pass& pass, VectorSet set) { return LoopWriter(pass, set).write(); }

void write_tail_mask(std::byte* slots, std::int64_t columns, int lane_bytes, VectorSet set) {
  const std::int64_t tail_bytes = columns * lane_bytes & (vector_bytes(set) - 1);
  if (set == VectorSet::avx512) {
    const auto mask = static_cast<std::uint16_t>((1 << tail_bytes / lane_bytes) - 1);
    std::memcpy(slots, &mask, sizeof mask);
  } else {
    static constexpr std::array<std::int64_t, 8> kOnesThenZeros{-1, -1, -1, -1};
    std::memcpy(slots, reinterpret_cast<const std::byte*>(&kOnesThenZeros[4]) - tail_bytes, 32);
  }
}

}  // namespace nk::cpu::x86
