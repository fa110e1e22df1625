#pragma once

#include <memory>
#include <span>

#include "core/array.h"
#include "graph/live/plans.h"

namespace nk::graph {

// One launch. `owners` are those of the outputs' memory and then of the inputs'; null where it is
// only borrowed.
struct Submission {
  Operation& operation;
  std::span<const Buffer> outputs;
  std::span<const Buffer> inputs;
  std::span<const ScalarBits> scalars;
  std::span<const std::shared_ptr<void>> owners;

  Buffer buffer(std::size_t i) const {
    return i < outputs.size() ? outputs[i] : inputs[i - outputs.size()];
  }
};

// Holds operations back, so that they can run fused. Arrays have their real memory all the while,
// and only its contents are late. The owner does the locking.
class Queue {
 public:
  explicit Queue(std::shared_ptr<Plans> plans) : plans_(std::move(plans)) {}

  bool is_empty() const { return stretch_.entries.empty(); }
  // A block just taken from the pool, which only queued operations will write before the next
  // flush.
  void note_allocation(const std::shared_ptr<void>& block, std::int64_t bytes);
  // Whether the stretch should be flushed before this operation joins it.
  bool is_full_before(const Description& next) const;
  void push(std::shared_ptr<const Description> description, const Submission& submission);
  // Whether a queued operation writes to any of these bytes, which are the host's.
  bool writes_to(const std::byte* begin, const std::byte* end) const;
  // Runs all that is queued, and gives the number of kernels. The queue is empty even if that
  // fails.
  std::size_t flush(std::int64_t variant);

 private:
  std::uint32_t memory_of(void* handle, const std::shared_ptr<void>& owner);

  std::shared_ptr<Plans> plans_;
  Stretch stretch_;
  AddressMap memory_at_;
  Pattern pattern_;
  double work_ = 0;
};

}  // namespace nk::graph
