#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/support/fork.h"
#include "core/support/lru_cache.h"
#include "graph/passes/passes.h"
#include "graph/replay/replay.h"
#include "ops/graphs/arguments.h"
#include "ops/graphs/lazy.h"
#include "ops/graphs/setup.h"
#include "ops/scalar.h"

namespace nk {

// A graph optimised for one device, which it can run on any arguments of the traced shapes and
// dtypes. It keeps alive all that it uses, and several threads may run it at once.
class Executable {
 public:
  // Computes nothing until it is first run. What it then derives from constants is shared with the
  // other graphs that are given the same `constants`.
  Executable(graph::Graph graph, Device device, std::shared_ptr<Constants> constants = nullptr);

  Device device() const { return device_; }
  // As it was recorded, but packed for saving; and as it runs, with its blocks numbered anew.
  const graph::Graph& recorded() const { return recorded_; }
  const graph::Graph& optimized() const { return plan_.graph; }
  bool writes_argument(std::size_t position) const { return boundary_.writes_argument(position); }
  // Of all that it runs: see ops/lowering/precision.h.
  void check_precision() const;

  // Gives fresh results on the device, or nothing if the graph does not hold for these scalars.
  // Host arguments go up to a GPU, and come back if they are written.
  std::optional<std::vector<Array>> run(std::span<const Array> arrays,
                                        std::span<const Scalar> scalars) const;

 private:
  static constexpr std::size_t kCachedReplays = 8;

  void check_arguments(std::span<const Array> arrays) const;
  std::vector<ScalarBits> late_scalars(std::span<const Scalar> symbols) const;
  std::shared_ptr<graph::Replay> replay_for(const std::vector<Buffer>& blocks,
                                            const std::vector<graph::BlockId>& packed) const;
  std::shared_ptr<graph::Replay> make_replay(const std::vector<Buffer>& blocks,
                                             const std::vector<graph::BlockId>& packed) const;

  Device device_;
  std::shared_ptr<Constants> shared_;
  graph::Graph recorded_;
  graph::Plan plan_;
  // How many blocks a run binds.
  std::size_t bound_count_;
  Boundary boundary_;
  std::vector<graph::ScalarSource> late_sources_;
  Lazy<ConstantBlocks> constants_;

  // One for each way in which the blocks may be aligned, packed and share handles.
  mutable ForkSafeMutex mutex_;
  mutable LruCache<Dims, std::shared_ptr<graph::Replay>> replays_{kCachedReplays};
};

}  // namespace nk
