#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/fork.h"
#include "core/lru_cache.h"
#include "graph/passes.h"
#include "graph/replay.h"
#include "ops/scalar.h"

namespace nk {

// A graph optimised for one device, which it can run on any arguments of the traced shapes and
// dtypes. It keeps alive all that it uses, and several threads may run it at once.
class Executable {
 public:
  Executable(graph::Graph graph, Device device);

  Device device() const { return device_; }
  // As it was recorded, and as it runs.
  const graph::Graph& recorded() const { return recorded_; }
  const graph::Graph& optimized() const { return optimized_; }
  bool writes_argument(std::size_t position) const { return writes_argument_[position]; }

  // Gives fresh results on the device, or nothing if the graph does not hold for these scalars.
  // Host arguments go up to a GPU, and come back if they are written.
  std::optional<std::vector<Array>> run(std::span<const Array> arrays,
                                        std::span<const Scalar> scalars) const;

 private:
  static constexpr std::size_t kCachedReplays = 8;

  void compute_constants(const std::vector<graph::Node>& setup);
  void check_arguments(std::span<const Array> arrays) const;
  void check_apart_from_captures(std::span<const Array> regions) const;
  std::vector<ScalarBits> late_scalars(std::span<const Scalar> symbols) const;
  std::shared_ptr<graph::Replay> replay_for(const std::vector<Buffer>& blocks) const;

  Device device_;
  graph::Graph recorded_;
  graph::Graph optimized_;
  std::map<graph::BlockId, Array> constants_;
  // Those that the optimised graph still uses; on the host if they are uploaded at each call.
  std::map<graph::BlockId, Array> captures_;
  std::vector<graph::ScalarSource> late_sources_;
  std::vector<bool> writes_argument_;
  bool writes_outside_ = false;

  // One for each way in which the blocks may be aligned and share handles.
  mutable ForkSafeMutex mutex_;
  mutable LruCache<Dims, std::shared_ptr<graph::Replay>> replays_{kCachedReplays};
};

}  // namespace nk
