#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/runtime/context.h"

namespace nk::graph {

// Is told when each value needs memory, and then shares out the slots of a workspace.
class SlotPlanner {
 public:
  struct Slots {
    std::vector<std::size_t> bytes;
    // For each value, its slot.
    std::vector<std::uint32_t> places;
  };

  // Gives the new value's number.
  std::uint32_t take(std::size_t bytes);
  void give_back(std::uint32_t value) { events_.push_back(value); }
  // Every value must have been given back.
  Slots finish() const;

 private:
  Slots share_out(std::size_t least_filled_part) const;

  std::vector<std::size_t> value_bytes_;
  // Each value's number comes twice: when it is taken, and when it is given back.
  std::vector<std::uint32_t> events_;
};

// The memory of the slots.
class Workspace {
 public:
  Workspace() = default;
  Workspace(Context& context, const std::vector<std::size_t>& slot_bytes);

  const Buffer* slots() const { return slots_.data(); }

 private:
  SmallVector<std::shared_ptr<void>, 8> blocks_;
  SmallVector<Buffer, 16> slots_;
};

}  // namespace nk::graph
