// What the kernels of a scatter share. csrc/backends/gpu/scatter.h explains the words.
#include "indexing/positions.cuh"
#include "scalar/scalar_ops.cuh"

enum class Combine { assign, add, multiply, max, min };

using Value = ${value};
using Position = ${position};
constexpr Combine kCombine = Combine::${combine};
constexpr int kThreads = ${threads};
constexpr int kItemRank = ${item_rank};
constexpr int kSliceRank = ${slice_rank};
constexpr int kIndexedRank = ${indexed_rank};
constexpr bool kHasSlices = kItemRank > 1;

// A template, so that a type that is only assigned needs no arithmetic.
template <class T>
__forceinline__ T combined(T earlier, T later) {
  if constexpr (kCombine == Combine::add) return ScalarOps::add(earlier, later);
  if constexpr (kCombine == Combine::multiply) return ScalarOps::multiply(earlier, later);
  if constexpr (kCombine == Combine::max) return ScalarOps::maximum(earlier, later);
  if constexpr (kCombine == Combine::min) return ScalarOps::minimum(earlier, later);
  return later;
}

struct Item {
  Index entry;
  Index member;
};

enum { kOutput, kPositions, kValues, kFirstBuffer };

struct Layout {
  Index item_count;
  Index entries;
  Index places;
  Index position_step;
  Index value_step;
  Axes<kItemRank, 2> items;
  // Of the output and the values.
  Axes<kSliceRank, 2> slices;
  Axes<kIndexedRank, 1> indexed;

  __forceinline__ Item item(Index number) const {
    if (!kHasSlices) return {number, 0};
    const Offsets<2> coordinates = items.locate(number);
    return {coordinates.of[0], coordinates.of[1]};
  }
  __forceinline__ Position position(const Arguments& arguments, Index entry) const {
    return static_cast<const Position*>(arguments.operand(kPositions))[entry * position_step];
  }
  __forceinline__ Value value(const Arguments& arguments, Index entry, Index member) const {
    const Index offset = slices.locate(member).of[1] + entry * value_step;
    return static_cast<const Value*>(arguments.operand(kValues))[offset];
  }
  __forceinline__ Value& output(const Arguments& arguments, Index place, Index member) const {
    const Index offset = slices.locate(member).of[0] + indexed.locate(place).of[0];
    return static_cast<Value*>(arguments.operand(kOutput))[offset];
  }
};

// kSize items that are a block's width apart. One past the end repeats the last, with no place.
template <int kSize>
struct Batch {
  Item items[kSize];
  Value values[kSize];
  Index places[kSize];

  __forceinline__ Batch(const Arguments& arguments, const Layout& layout, Index first) {
    Position positions[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      items[i] = layout.item(min(first + i * kThreads, layout.item_count - 1));
      positions[i] = layout.position(arguments, items[i].entry);
      values[i] = layout.value(arguments, items[i].entry, items[i].member);
    }
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      places[i] = first + i * kThreads < layout.item_count
                      ? checked_place(positions[i], layout.places, arguments.state)
                      : layout.places;
    }
  }
};
