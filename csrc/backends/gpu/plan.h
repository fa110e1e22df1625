#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/gpu/view.h"

namespace nk::gpu {

// The smallest power of two that is `value` or more.
constexpr std::int64_t power_of_two_above(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

// An operation as steps that run in order, and the scratch blocks that they pass values through.
// Each back end derives from it, and keeps the steps in the form that it launches.
//
// An algorithm of several steps is written once, in this folder, as a function of a Plan. It takes
// scratch, nests other operations with `add`, and calls back for each launch of a kernel of its
// own. scan.h is the model.
class Plan {
 public:
  virtual ~Plan() = default;

  // Appends the steps of an operation on these views, which need not be normalized.
  void add(const Operation::Kind& kind, const Views& outputs, const Views& inputs);
  // As `add`, for an operation that takes these scalars, and not the launch's.
  virtual void add_with_scalars(const Operation::Kind& kind, const Views& outputs,
                                const Views& inputs, std::span<const ScalarBits> scalars) = 0;
  void add_copy(const View& destination, const View& source);
  // As `add`, for operands that are laid out as the kind requires. Outputs come first.
  virtual void add_normalized(const Operation::Kind& kind, const Views& operands) = 0;

  Slot add_scratch(std::size_t bytes);
  // A gapless array in a block of its own: row-major, or with its axes in `order`, slowest first.
  View add_scratch(DType dtype, const Dims& shape);
  View add_scratch(DType dtype, const Dims& shape, const Dims& order);
  // Lets later steps reuse this block, and those that were added after it.
  void release_scratch(const View& first) { scratch_in_use_ = first.slot.index; }

  std::vector<std::size_t> scratch_bytes;

 private:
  // Throws UnsupportedError if the device cannot use a block of this size.
  virtual void check_scratch(std::size_t /*bytes*/) const {}

  std::size_t scratch_in_use_ = 0;
};

}  // namespace nk::gpu
