#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/context.h"
#include "graph/graph.h"

namespace nk::graph {

// What changes from one run of a list of nodes to the next.
struct Bindings {
  // Where each block starts. Those that the replay places itself are left empty.
  std::vector<Buffer> blocks;
  // The value of each scalar that is not a constant, in the order of the nodes.
  std::vector<ScalarBits> scalars;
};

// Nodes prepared on one device. Blocks that live and die among them share a workspace, planned by
// liveness. Several threads may run one replay.
class Replay {
 public:
  // Each run must bind the blocks that `example` does, as aligned, and sharing handles as they do.
  // Constant blocks that no node writes must hold their values already.
  Replay(Context& context, const std::vector<Block>& blocks, const std::vector<Node>& nodes,
         const std::vector<Buffer>& example);

  // Calls `bind_scalars` once it has its memory, so that a run that fails for lack of that has
  // drawn no random numbers.
  void run(Bindings& bindings, const std::function<void()>& bind_scalars);

 private:
  struct Place {
    BlockId block;
    std::int64_t offset;
  };
  struct Step {
    std::shared_ptr<const Kernel> kernel;
    SmallVector<Place, 2> outputs;
    SmallVector<Place, 4> inputs;
    SmallVector<std::size_t, 2> scratch_slots;
    SmallVector<ScalarBits, 8> scalars;
    // Pairs of a position in `scalars` and one in Bindings::scalars.
    SmallVector<std::pair<std::size_t, std::size_t>, 2> late_scalars;
    // Null, or the kernel's digest of a constant input.
    std::shared_ptr<void> digest;
  };
  // Steps that are launched one by one, or, if their arguments have never changed, all at once.
  struct Segment {
    std::size_t begin;
    std::size_t end;
    std::unique_ptr<Recording> recording;
  };
  using Workspace = SmallVector<std::shared_ptr<void>, 8>;

  void digest_constants(const std::vector<bool>& is_constant, const std::vector<Buffer>& blocks);
  Workspace allocate_workspace() const;
  static SmallVector<Buffer, 4> scratch_of(const Step& step, const Workspace& workspace);
  void place_in_workspace(const Workspace& workspace, Bindings& bindings) const;
  void launch(std::size_t begin, std::size_t end, const Bindings& bindings,
              const Workspace& workspace, bool is_profiled = false) const;
  void run_recorded(Bindings& bindings, const std::function<void()>& bind_scalars);
  bool mark_changed_steps(const Bindings& bindings);
  void record_segments(const Bindings& bindings);

  Context& context_;
  std::vector<Step> steps_;
  // Of each step, for profiles.
  std::vector<Operation> operations_;
  std::vector<std::size_t> slot_bytes_;
  // Pairs of a block and its slot.
  std::vector<std::pair<BlockId, std::size_t>> placed_;

  // Only on a device that records, whose recordings freeze addresses: the workspace is then kept,
  // and runs take turns to queue their work on it.
  std::mutex mutex_;
  Workspace kept_workspace_;
  std::optional<Bindings> first_bindings_;
  std::vector<bool> step_has_changed_;
  std::vector<Segment> segments_;
};

}  // namespace nk::graph
