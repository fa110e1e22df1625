#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace nk::graph {

// Numbers by address. It is filled and emptied once for each stretch, where std::unordered_map's
// allocations would cost more than queuing the operations.
class AddressMap {
 public:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  // A new entry is kAbsent. The reference holds until the next call.
  std::uint32_t& operator[](std::uint64_t address) {
    if (2 * count_ >= slots_.size()) grow();
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t i = address * kGoldenRatio >> kDroppedBits;; ++i) {
      Slot& slot = slots_[i & mask];
      if (slot.generation != generation_) {
        slot = {address, generation_, kAbsent};
        ++count_;
      }
      if (slot.address == address) return slot.value;
    }
  }
  void clear() {
    ++generation_;
    count_ = 0;
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  static constexpr int kDroppedBits = 40;
  static constexpr std::size_t kFewestSlots = 64;

  struct Slot {
    std::uint64_t address = 0;
    std::uint64_t generation = 0;
    std::uint32_t value = kAbsent;
  };

  void grow() {
    std::vector<Slot> old(std::max(2 * slots_.size(), kFewestSlots));
    old.swap(slots_);
    count_ = 0;
    for (const Slot& slot : old) {
      if (slot.generation == generation_) (*this)[slot.address] = slot.value;
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
  std::uint64_t generation_ = 1;
};

}  // namespace nk::graph
