#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/runtime/context.h"
#include "graph/graph.h"
#include "graph/passes/workspace.h"
#include "graph/replay/throttle.h"

namespace nk::graph {

// What changes from one run of a list of nodes to the next.
struct Bindings {
  // Where each block starts. Those that the replay places itself are empty, or past the end.
  std::vector<Buffer> blocks;
  // The value of each scalar that is not a constant, in the order of the nodes.
  std::vector<ScalarBits> scalars;
};

// Takes the constant at `input`, newly prepacked into so many bytes. Gives it back, or an equal
// one.
using SharePrepacked = std::function<std::shared_ptr<void>(
    Buffer input, std::shared_ptr<void> prepacked, std::size_t bytes)>;

// Nodes prepared on one device. Blocks that live and die among them share a workspace, planned by
// liveness. Several threads may run one replay.
class Replay {
 public:
  // Each run must bind the blocks that `example` does, as aligned, and sharing handles as they do.
  // Constant blocks that no node writes must hold their values already.
  Replay(Context& context, const std::vector<Block>& blocks, const std::vector<Node>& nodes,
         const std::vector<Buffer>& example, const SharePrepacked& share_prepacked = {});

  // Calls `bind_scalars` once it has its memory, so that a run that fails for lack of that has
  // drawn no random numbers. A long run can be interrupted (see core/runtime/interrupt.h).
  void run(Bindings& bindings, const std::function<void()>& bind_scalars);
  // The same in one piece, with no pause, and keeping no memory afterwards.
  void run_at_once(const Bindings& bindings) const;

  // Of one run, as graph/replay/throttle.h counts it.
  double work() const { return steps_.back().work_before; }

 private:
  struct Prepared {
    std::shared_ptr<const Kernel> kernel;
    double work = 0;
  };
  // Steps of one operation share an entry, so that a long loop takes little memory.
  using Kernels = std::unordered_map<Operation, Prepared, Hash>;

  struct Place {
    // A slot of the workspace, or a bound block.
    bool is_slot;
    std::uint32_t index;
    std::int64_t offset;
  };
  // Its parts of `places_` (outputs, inputs, then scratch), `scalars_` and `late_scalars_` end
  // where the next step's begin.
  struct Step {
    const Kernels::value_type* entry = nullptr;
    std::uint32_t first_place = 0;
    std::uint32_t first_scalar = 0;
    std::uint32_t first_late_scalar = 0;
    double work_before = 0;
    // Null, or a constant input as the kernel has prepacked it.
    void* prepacked = nullptr;
  };
  // Steps that are launched one by one, or, if their arguments have never changed, all at once.
  struct Segment {
    std::size_t begin;
    std::size_t end;
    std::unique_ptr<Capture> capture;
  };

  std::size_t step_count() const { return steps_.size() - 1; }
  std::span<const Place> places_of(std::size_t step) const;
  const Kernels::value_type& prepare(Operation operation);
  void add_step(double work);
  void prepack_constants(const std::vector<bool>& is_constant, const std::vector<Buffer>& blocks,
                         const SharePrepacked& share_prepacked);

  void launch(std::size_t begin, std::size_t end, const Bindings& bindings,
              const Workspace& workspace, bool is_profiled = false) const;
  std::size_t end_of_stretch(std::size_t begin) const;
  void launch_all(const Bindings& bindings, const Workspace& workspace, bool is_profiled = false);
  void run_captured(Bindings& bindings, const std::function<void()>& bind_scalars);
  bool mark_changed_steps(const Bindings& bindings);
  void capture_segments(const Bindings& bindings);

  Context& context_;
  Throttle throttle_;
  Kernels kernels_;
  // With one more, which only marks the ends.
  std::vector<Step> steps_;
  std::vector<Place> places_;
  std::vector<ScalarBits> scalars_;
  // For each of Bindings::scalars, its position among its step's scalars.
  std::vector<std::uint32_t> late_scalars_;
  std::size_t most_places_ = 0;
  std::vector<std::size_t> slot_bytes_;
  std::vector<std::shared_ptr<void>> prepacked_;

  // Only on a device that captures, since a capture freezes addresses: the workspace is then kept,
  // and one run at a time queues its work on it. Short runs wait for the mutex. Long ones call the
  // interrupt hook, and so hold the flag instead, which nobody waits for.
  std::mutex mutex_;
  std::atomic_flag is_taken_;
  Workspace kept_workspace_;
  std::optional<Bindings> first_bindings_;
  std::vector<bool> step_has_changed_;
  std::vector<Segment> segments_;
};

}  // namespace nk::graph
