#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/runtime/thread_pool.h"
#include "core/runtime/backend.h"

namespace nk::cpu {

// An address for each operand, outputs first.
using Addresses = SmallVector<std::byte*, 64>;

inline Addresses addresses_of(const Arguments& arguments) {
  Addresses addresses;
  for (const Buffer& buffer : arguments.outputs) addresses.push_back(buffer.address());
  for (const Buffer& buffer : arguments.inputs) addresses.push_back(buffer.address());
  return addresses;
}

// An operand of this size does not stay in the caches.
inline constexpr std::int64_t kUncachedBytes = 24 << 20;

// Whether an output starts where an input does.
inline bool is_in_place(const Arguments& arguments) {
  return std::ranges::any_of(arguments.inputs, [&](const Buffer& input) {
    return std::ranges::count(arguments.outputs, input.address(), &Buffer::address) != 0;
  });
}

inline constexpr int kNoAxis = -1;

// An axis that tiles span, and how many of its elements each takes.
struct TileAxis {
  int axis = kNoAxis;
  std::int64_t size = 1;
};

// An operand's stride along an axis; 0 if it has no such axis.
inline std::int64_t stride_along(const Operand& operand, int axis) {
  return axis >= 0 && axis < std::ssize(operand.strides) ? operand.strides[axis] : 0;
}

struct TilePlace {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  // Of its first element, in row-major order among the grid's axes.
  std::int64_t position = 0;
};

// Cuts axes [first, last) of an operation's operands into tiles, numbered in row-major order.
class TileGrid {
 public:
  TileGrid() = default;
  // The extents are `shape`'s. A tile axis outside the range is ignored.
  TileGrid(const Operation& operation, const Dims& shape, int first, int last, TileAxis row,
           TileAxis column);

  std::int64_t count() const { return count_; }

  // Moves `addresses` from the grid's first element to the tile's.
  TilePlace locate(std::int64_t tile, Addresses& addresses) const {
    TilePlace place = whole_;
    for (const Axis& axis : cut_axes_) {
      const std::int64_t start = (tile < axis.tiles ? tile : tile % axis.tiles) * axis.tile_size;
      tile = tile < axis.tiles ? 0 : tile / axis.tiles;
      place.position += start * axis.position_stride;
      if (axis.size != nullptr) place.*axis.size = std::min(axis.tile_size, axis.extent - start);
      for (std::size_t i = 0; i < addresses.size(); ++i) addresses[i] += start * axis.bytes[i];
    }
    return place;
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t tile_size;
    std::int64_t tiles;
    std::int64_t position_stride;
    std::int64_t TilePlace::* size;
    // Each operand's stride.
    std::vector<std::int64_t> bytes;
  };

  // Those with more than one tile, the fastest first.
  std::vector<Axis> cut_axes_;
  TilePlace whole_;
  std::int64_t count_ = 1;
};

// The elements in a grain of work (see thread_pool.h).
inline constexpr std::int64_t kTaskElements = 1 << 15;

// Cuts `count` items, which share `elements` evenly, into runs that each make a task.
class Runs {
 public:
  Runs() = default;
  Runs(std::int64_t count, std::int64_t elements)
      : count_(count),
        grains_(elements / kTaskElements),
        length_(ceil_div(count, tasks_for(grains_))) {}

  // Calls body(first, last), in parallel, on ranges that together make up [0, count).
  template <class Body>
  void share_out(const Body& body) const {
    const ThreadChoice choice(static_cast<double>(grains_));
    if (count_ <= length_ || choice.is_alone()) return body(std::int64_t{0}, count_);
    parallel_for(ceil_div(count_, length_), [&](std::int64_t task) {
      body(task * length_, std::min(count_, (task + 1) * length_));
    });
  }

 private:
  static std::int64_t tasks_for(std::int64_t grains) {
    // Large operations take longer tasks, as long as there are many.
    constexpr std::int64_t kEnoughTasks = 512;
    const std::int64_t tasks = std::clamp<std::int64_t>(grains, 1, kEnoughTasks);
    // With equal shares, each thread meets the same data in call after call.
    const std::int64_t threads = num_threads();
    return tasks > threads ? tasks - tasks % threads : tasks;
  }

  std::int64_t count_ = 0;
  std::int64_t grains_ = 0;
  std::int64_t length_ = 1;
};

}  // namespace nk::cpu
