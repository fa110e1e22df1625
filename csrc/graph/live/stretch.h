#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/operations/operation.h"
#include "core/runtime/context.h"

// A stretch is the operations that a live call has queued since it last ran any.

namespace nk::graph {

// An operation's description, shared by all its launches so that stretches compare cheaply.
struct Description {
  Description(Operation described, DeviceKind device);

  // The bytes that an operand may touch, from its first element.
  struct Span {
    std::int64_t begin;
    std::int64_t end;
  };

  Operation operation;
  // Never given to another description.
  std::int64_t id;
  // Of the outputs, then of the inputs.
  SmallVector<Span, 4> spans;
  // Those of its largest operand.
  std::int64_t elements = 0;
  // As graph/replay/throttle.h counts it.
  double work;
  bool may_fault = false;

  // Whether the passes can do more if they know that this is the value of scalar `slot`. Any other
  // scalar is a run-time input of a plan, so that a new value needs no new plan.
  bool shapes_plan(std::size_t slot, ScalarBits value) const;
};

struct Stretch {
  // One allocation, or one piece of borrowed memory.
  struct Memory {
    void* handle;
    // Memory from before the stretch holds its inputs, and is kept alive. Memory that it allocated
    // is only watched: if that dies first, its values need never be stored.
    std::shared_ptr<void> owner;
    std::weak_ptr<void> watched;
    // Of watched memory; otherwise -1.
    std::int64_t bytes = -1;

    bool is_new() const { return bytes >= 0; }
    // Once `owner` has been locked: whether nothing after the stretch can read it.
    bool is_temporary() const { return is_new() && owner == nullptr; }
  };
  // An operand's first element.
  struct Use {
    std::uint32_t memory;
    std::int64_t offset;
  };
  struct Entry {
    std::shared_ptr<const Description> description;
    std::uint32_t first_use;
    std::uint32_t first_scalar;
    std::uint32_t scalar_count;
  };

  std::vector<Entry> entries;
  std::vector<Memory> memories;
  std::vector<Use> uses;
  std::vector<ScalarBits> scalars;

  Buffer buffer_of(const Use& use) const { return {memories[use.memory].handle, use.offset}; }
  std::span<const ScalarBits> scalars_of(const Entry& entry) const {
    return std::span(scalars).subspan(entry.first_scalar, entry.scalar_count);
  }
  // Launches the operations one by one, as eager calls would have.
  void run_unplanned(Context& context);
  // Keeps the capacity.
  void clear();
};

}  // namespace nk::graph
