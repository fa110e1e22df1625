#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/runtime/context.h"
#include "graph/record/recorder.h"

namespace nk::graph {

// The values of traced arrays that depend on nothing that changes between calls, such as a grid
// made with `linspace`. Reading one does not stop a replay. Nothing is computed until one is asked
// for.
class KnownValues {
 public:
  KnownValues(const Recorder& recorder, Context& cpu, bool captures_are_frozen)
      : recorder_(recorder), cpu_(cpu), captures_are_frozen_(captures_are_frozen) {}

  // A view of the host's memory that holds until the next call, or nothing if they are not known.
  std::optional<Array> read(const Array& traced);

 private:
  // Blocks are kept until the trace ends, since any may be read later.
  static constexpr std::int64_t kMostBytes = std::int64_t{1} << 28;

  void sort_new_nodes();
  bool is_known(BlockId block) const;
  Buffer start_of(BlockId block);
  void run(const Node& node);

  const Recorder& recorder_;
  Context& cpu_;
  bool captures_are_frozen_;
  std::size_t nodes_sorted_ = 0;
  // Nodes whose results are known, and have not been computed yet.
  std::vector<std::size_t> waiting_;
  std::int64_t bytes_ = 0;
  std::unordered_set<BlockId> unknown_;
  // A null block has been counted in `bytes_`, and waits for its first use.
  std::unordered_map<BlockId, std::shared_ptr<void>> memory_;
};

}  // namespace nk::graph
