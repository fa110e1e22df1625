#pragma once

#include <cstdint>
#include <vector>

#include "core/operations/operation.h"
#include "core/runtime/backend.h"

namespace nk::gpu {

// A place in one of a launch's buffers.
struct Slot {
  // Tables are wgpu's alone, and `in` does not find them.
  enum class Group : std::uint8_t { output, input, scratch, table };

  Group group;
  std::size_t index;
  std::int64_t byte_offset = 0;

  // The place itself, once the launch's buffers are known.
  Buffer in(const Arguments& arguments) const {
    const auto buffers = group == Group::output  ? arguments.outputs
                         : group == Group::input ? arguments.inputs
                                                 : arguments.scratch;
    Buffer buffer = buffers[index];
    buffer.offset += byte_offset;
    return buffer;
  }
};

// An array that a step reads or writes: all or part of an operand, or of a scratch block. A step
// may change the shape, the strides and the dtype, whose size may grow only if `aligned`.
struct View : Operand {
  Slot slot;

  bool is_scratch() const { return slot.group == Slot::Group::scratch; }
};
using Views = std::vector<View>;

// An operation's operands, outputs first.
Views views_of(const Operation& operation);

// The same first element, with another layout.
View reshaped(View view, Dims shape, Dims strides);
// The same layout, `elements` further on in memory.
View shifted(View view, std::int64_t elements);
// `count` entries of one axis, from `first`.
View narrowed(View view, std::size_t axis, std::int64_t first, std::int64_t count);
// One axis from its end to its start.
View flipped(View view, std::size_t axis);
// With view.shape[axes[0]], view.shape[axes[1]], ...
View permuted(View view, const Dims& axes);
// Swaps the last two axes.
View transposed(View view);

// The unsigned dtype of the same size, with which kernels that only move elements are shared.
DType moved_as(DType dtype);

// For each axis, its position in `order`.
Dims inverse_order(const Dims& order);

}  // namespace nk::gpu
