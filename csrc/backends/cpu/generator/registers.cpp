#include "backends/cpu/generator/registers.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nk::cpu::x86 {
namespace {

constexpr Opcode kLoadVector{Opcode::none, Opcode::x0F, 0x10};
constexpr Opcode kStoreVector{Opcode::none, Opcode::x0F, 0x11};
// For the invariants that one step has to load.
constexpr int kSpareRegisters = 2;
constexpr int kMostCopies = 4;
// A longer body would not stay in the processor's cache of decoded instructions.
constexpr std::size_t kMostUnrolledSteps = 512;

}  // namespace

Registers::Registers(Assembler& assembler, std::span<const VectorStep> steps, int count)
    : assembler_(assembler), steps_(steps), uses_(steps.size()), homes_(steps.size()) {
  std::vector<int> invariants;
  for (int step = 0; step < std::ssize(steps); ++step) {
    for (const int value : steps[step].args) {
      if (value != kNoValue) uses_[value].push_back(step);
    }
    if (!steps[step].is_invariant()) continue;
    invariants.push_back(step);
    homes_[step].slot = first_spill_slot_++;
  }
  slot_count_ = first_spill_slot_;

  const int alive = most_alive();
  while (most_copies_ < kMostCopies && 2 * most_copies_ * alive + kSpareRegisters <= count &&
         steps.size() * most_copies_ * 2 <= kMostUnrolledSteps) {
    most_copies_ *= 2;
  }
  std::ranges::sort(invariants, std::greater(),
                    [&](int value) { return std::pair(uses_[value].size(), -value); });
  for (const int value : invariants) {
    if (count > most_copies_ * alive + kSpareRegisters) homes_[value].vector = --count;
  }
  holders_.resize(count);
}

int Registers::most_alive() const {
  std::vector<int> deaths(steps_.size());
  int alive = 0;
  int most = 1;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    alive -= deaths[step];
    if (steps_[step].is_invariant() || uses_[step].empty()) continue;
    ++deaths[uses_[step].back()];
    most = std::max(most, ++alive);
  }
  return most;
}

Location Registers::home_of(int value) const {
  if (homes_[value].vector != kNowhere) return homes_[value].vector;
  return slot_address(homes_[value].slot);
}

void Registers::start_body(int copies) {
  copies_ = copies;
  next_slot_ = first_spill_slot_;
  std::ranges::fill(holders_, kNowhere);
  places_.assign(steps_.size() * most_copies_, {});
  for (std::size_t value = 0; value < steps_.size(); ++value)
    places_[value * most_copies_] = homes_[value];
}

void Registers::start_step(int step, int copy) {
  step_ = step;
  copy_ = copy;
}

int Registers::in_register(int value) {
  const Location location = anywhere(value);
  if (const int* vector = std::get_if<int>(&location)) return *vector;
  const int vector = take_register(id_of(value));
  assembler_.vector(kLoadVector, vector, 0, location);
  return vector;
}

Location Registers::anywhere(int value) {
  const Place place = places_[id_of(value)];
  if (place.vector != kNowhere) return place.vector;
  return slot_address(place.slot);
}

int Registers::result() {
  free_arguments();
  return take_register(id_of(step_));
}

int Registers::result_holding(int value) {
  const int id = id_of(value);
  const Location source = anywhere(value);
  int vector = places_[id].vector;
  if (vector != kNowhere && is_last_use(value)) {
    places_[id].vector = kNowhere;
    holders_[vector] = id_of(step_);
    places_[id_of(step_)].vector = vector;
  } else {
    vector = take_register(id_of(step_));
    assembler_.vector(kLoadVector, vector, 0, source);
  }
  free_arguments();
  return vector;
}

void Registers::free_arguments() {
  for (const int value : steps_[step_].args) {
    if (value == kNoValue || !is_last_use(value)) continue;
    const int vector = std::exchange(places_[id_of(value)].vector, kNowhere);
    if (vector != kNowhere) holders_[vector] = kNowhere;
  }
}

bool Registers::is_last_use(int value) const {
  if (uses_[value].back() != step_) return false;
  return !steps_[value].is_invariant() ||
         (homes_[value].vector == kNowhere && copy_ + 1 == copies_);
}

int Registers::take_register(int id) {
  const auto free = std::ranges::find(holders_, kNowhere);
  const int vector = free != holders_.end() ? static_cast<int>(free - holders_.begin()) : evict();
  holders_[vector] = id;
  return places_[id].vector = vector;
}

// Takes a value that needs no store if there is one, and otherwise the one that is read last.
int Registers::evict() {
  const auto merit = [&](int id) {
    const int value = id / most_copies_;
    const auto& args = steps_[step_].args;
    if (std::ranges::find(args, value) != args.end() && id == id_of(value))
      return std::pair(false, -1);
    const auto next = std::ranges::lower_bound(uses_[value], step_);
    if (next == uses_[value].end()) return std::pair(true, std::numeric_limits<int>::max());
    return std::pair(places_[id].slot != kNowhere, *next);
  };
  const auto holder = std::ranges::max_element(holders_, {}, merit);
  const int vector = static_cast<int>(holder - holders_.begin());
  Place& place = places_[*holder];
  if (place.slot == kNowhere) {
    place.slot = next_slot_++;
    slot_count_ = std::max(slot_count_, next_slot_);
    assembler_.vector(kStoreVector, vector, 0, slot_address(place.slot));
  }
  place.vector = kNowhere;
  return vector;
}

}  // namespace nk::cpu::x86
