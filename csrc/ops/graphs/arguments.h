#pragma once

#include <span>
#include <vector>

#include "ops/graphs/boundary.h"

namespace nk {

// One call's arrays, and those that the graph closes over, as its blocks on some device: the
// caller's own memory where it lies there as it did in the trace, else copies. Arrays that no node
// touches are left alone.
class ArgumentBlocks {
 public:
  // The arrays have the graph's shapes and dtypes, and must outlive this. Sets their `blocks`.
  ArgumentBlocks(const Boundary& boundary, std::span<const Array> arrays, Device device,
                 std::span<Buffer> blocks);

  // The blocks whose copies are packed.
  const std::vector<graph::BlockId>& packed_blocks() const { return packed_blocks_; }
  // Gives the caller what a run has written to copies.
  void write_back() const;

 private:
  using Use = Boundary::Use;
  struct Copy {
    const Use* use;
    // Null unless it is packed.
    const Boundary::Packed* packed;
    // Whether the caller's memory lies as it did in the trace.
    bool is_as_traced;
    Array block;
  };

  const Array& first_array(const Use& use) const;
  Buffer start_of(std::size_t position) const;
  Array region_of(const Use& use) const;
  bool lies_as_traced(const Use& use) const;
  void check_apart() const;
  Copy upload(const Use& use, Device device) const;
  Copy copy_into_traced_layout(const Use& use, Device device) const;

  const Boundary& boundary_;
  const graph::Graph& graph_;
  std::span<const Array> arrays_;
  std::vector<Copy> copies_;
  std::vector<graph::BlockId> packed_blocks_;
};

}  // namespace nk
