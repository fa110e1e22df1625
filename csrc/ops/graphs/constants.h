#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/overlap.h"
#include "core/support/fork.h"
#include "core/support/hash.h"
#include "graph/packing.h"

namespace nk {

// The constants of one compiled function, kept once for all of its signatures. Closed-over memory
// stays frozen as it was first seen, and alive, for as long as this lives. What is derived from it
// lives as long as a graph uses it. Thread-safe and fork-safe.
class Constants {
 public:
  struct Frozen {
    // As uint8.
    Array values;
    // Of the region, if the values are not all of it.
    std::optional<graph::Packing> packing;
  };
  // The values on `device` of at least these views of a region, which owns its memory.
  Frozen freeze(const Array& region, const std::vector<graph::View>& views, Device device);

  // Stands for the value of a constant block, whether or not any memory holds it now.
  struct Value {
    std::uint64_t serial;
    std::weak_ptr<void> memory;
  };
  // The caller keeps `contents` alive for as long as the value.
  std::shared_ptr<Value> value_of(const Array& contents, Device device);
  // Of the block of `bytes` that a node fills. `inputs` has the serial of each input's block.
  std::shared_ptr<Value> value_of(graph::Node node, std::vector<std::uint64_t> inputs,
                                  std::int64_t bytes, Device device);
  // The memory that holds the value. If there is none, that becomes `offered`, which may be null.
  std::shared_ptr<void> memory_of(Value& value, std::shared_ptr<void> offered = nullptr);

  // A graph::SharePrepacked, for the CPU.
  std::shared_ptr<void> share_prepacked(Buffer input, std::shared_ptr<void> prepacked,
                                        std::size_t bytes);

 private:
  struct Snapshot {
    Array region;
    Frozen frozen;
  };
  using Snapshots = std::vector<const Snapshot*>;
  // What a value is made of.
  struct Recipe {
    // Without its blocks; empty for given contents.
    graph::Node node;
    std::vector<std::uint64_t> numbers;

    auto fields() const { return std::tie(node, numbers); }
    bool operator==(const Recipe&) const = default;
  };

  // Needs the lock.
  Snapshots snapshots_meeting(const AddressRange& range) const;
  static Frozen take_snapshot(const Array& region, const std::vector<graph::View>& views,
                              const Snapshots& earlier, Device device);
  std::shared_ptr<Value> value_of(Recipe recipe, Device device);

  ForkSafeMutex mutex_;
  // By the start of their regions. None is ever changed or removed.
  std::multimap<Address, Snapshot> snapshots_;
  std::int64_t longest_region_ = 0;
  std::unordered_map<Recipe, std::weak_ptr<Value>, Hash> values_;
  std::uint64_t values_made_ = 0;
  std::size_t values_after_sweep_ = 0;
  // By input and size.
  std::multimap<std::pair<const void*, std::size_t>, std::weak_ptr<void>> prepacked_;
};

}  // namespace nk
