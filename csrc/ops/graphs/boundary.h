#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "graph/packing.h"
#include "ops/graphs/lazy.h"
#include "ops/graphs/reshaped_writes.h"

namespace nk {

// What a graph does to its caller's memory: the arguments, and the arrays that it closes over. It
// is worked out once, so that a call need not look at the nodes.
class Boundary {
 public:
  // A block that nodes touch.
  struct Use {
    graph::BlockId block;
    bool is_written = false;
    // The positions of the arguments in it; none for closed-over memory.
    SmallVector<std::uint32_t, 2> arguments;
    // Whether those span all of it, without which it cannot be the caller's own memory.
    bool is_spanned = false;
    const Array* captured = nullptr;
  };
  struct Packed {
    graph::Packing packing;
    // What to copy back, as views of the caller's memory.
    std::vector<graph::View> written;
  };

  // Both graphs must outlive this.
  Boundary(const graph::Graph& recorded, const graph::Graph& optimized);

  const graph::Graph& graph() const { return optimized_; }
  const std::vector<Use>& uses() const { return uses_; }
  bool writes_any() const { return writes_any_; }
  bool writes_argument(std::size_t position) const { return writes_argument_[position]; }

  // How a copy of that block is packed, or null if it is not.
  const Packed* packed(graph::BlockId block) const;
  const ReshapedWrites& reshaped_writes() const;

 private:
  std::map<graph::BlockId, Packed> plan_packings() const;

  const graph::Graph& recorded_;
  const graph::Graph& optimized_;
  std::vector<Use> uses_;
  std::vector<bool> writes_argument_;
  bool writes_any_ = false;
  // Only for calls whose arrays lie on the host of a GPU, or otherwise than in the trace.
  Lazy<std::map<graph::BlockId, Packed>> packings_;
  Lazy<ReshapedWrites> reshaped_writes_;
};

}  // namespace nk
