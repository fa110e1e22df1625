#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "graph/live/address_map.h"
#include "graph/live/stretch.h"

namespace nk::graph {

// All that a plan depends on in a stretch: its operations, which of their operands overlap, and
// which results outlive it. Addresses and numbers are left out, so that each turn of a loop over
// `a[i]` has the same pattern. One object serves stretch after stretch, and keeps its memory.
class Pattern {
 public:
  // `variant` stands for whatever else the device's kernels are planned for.
  void read(const Stretch& stretch, DeviceKind device, std::int64_t variant);
  // Equal keys can share a plan.
  const std::vector<std::int64_t>& key() const { return key_; }

  // The stretch as a graph. Blocks come first for its memories, of which only the new ones are
  // used, and then for each run of overlapping older memory. Scalars that do not shape the plan are
  // symbols, numbered as in the stretch.
  Graph graph_of(const Stretch& stretch) const;
  // The block and offset that an operand has in that graph.
  std::pair<BlockId, std::int64_t> place_of(const Stretch& stretch, std::size_t use) const;

 private:
  // An operand in older memory.
  struct Touch {
    std::int64_t begin;
    std::int64_t end;
    std::uint32_t use;
  };
  struct Run {
    std::int64_t begin;
    std::int64_t end;
  };

  // An address; on wgpu, whose buffers have none, a number that serves as one.
  std::int64_t position_of(const Stretch& stretch, const Stretch::Use& use) const;
  void describe_overlaps();

  DeviceKind device_{};
  std::vector<std::int64_t> key_;
  std::vector<Touch> touches_;
  std::vector<Run> runs_;
  // By use.
  std::vector<std::uint32_t> run_of_;
  std::vector<std::int64_t> overlaps_;
  AddressMap first_use_at_;
};

}  // namespace nk::graph
