#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/runtime/context.h"

namespace nk::graph {

// Hands out the numbered slots of a workspace, growing and reusing those that were given back.
class SlotPlanner {
 public:
  std::uint32_t take(std::size_t bytes);
  void give_back(std::uint32_t slot) { free_.emplace(bytes_[slot], slot); }
  // The size of each slot.
  std::vector<std::size_t> finish() && { return std::move(bytes_); }

 private:
  std::vector<std::size_t> bytes_;
  // By size.
  std::multimap<std::size_t, std::uint32_t> free_;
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
