#pragma once

#include <span>
#include <vector>

#include "backends/cpu/generator/assembler.h"
#include "backends/cpu/generator/selection.h"

// Register allocation, for a loop body with no branches.
namespace nk::cpu::x86 {

// A loop's scratch memory is a row of slots, each as large as the widest vector. The first holds
// the mask of the last, partial vector, and the second the bytes of a partial vector of bools.
inline constexpr int kReservedSlots = 2;
inline Address slot_address(int slot) {
  return {r8, static_cast<std::int32_t>(slot * kWidestVectorBytes)};
}

// The body handles several vectors at once: it runs each step for every copy before the next step.
// An invariant has a slot, and also keeps a register if there is one to spare.
class Registers {
 public:
  Registers(Assembler& assembler, std::span<const VectorStep> steps, int count);

  // As many copies as fit the registers, which hides the latency of long chains.
  int most_copies() const { return most_copies_; }
  int slot_count() const { return slot_count_; }
  // Where an invariant stays.
  Location home_of(int value) const;

  void start_body(int copies);
  // The functions below serve this step of this copy.
  void start_step(int step, int copy);
  int in_register(int value);
  Location anywhere(int value);
  // A register for the step's result. It may be that of an argument which is not read again.
  int result();
  // One that holds `value` to begin with, and is no other argument's.
  int result_holding(int value);
  void free_arguments();

 private:
  static constexpr int kNowhere = -1;

  struct Place {
    int vector = kNowhere;
    int slot = kNowhere;
  };

  int id_of(int value) const {
    return value * most_copies_ + (steps_[value].is_invariant() ? 0 : copy_);
  }
  bool is_last_use(int value) const;
  int most_alive() const;
  int take_register(int id);
  int evict();

  Assembler& assembler_;
  std::span<const VectorStep> steps_;
  // For each value, the steps that read it, in order.
  std::vector<std::vector<int>> uses_;
  std::vector<Place> homes_;
  int most_copies_ = 1;
  int first_spill_slot_ = kReservedSlots;
  int slot_count_ = 0;

  // By id.
  std::vector<Place> places_;
  // For each register that no invariant keeps, the id of what it holds.
  std::vector<int> holders_;
  int next_slot_ = 0;
  int copies_ = 1;
  int step_ = 0;
  int copy_ = 0;
};

}  // namespace nk::cpu::x86
