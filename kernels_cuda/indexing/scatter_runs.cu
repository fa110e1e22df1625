// A thread folds the runs of equal places in one chunk of sorted entries, for one member of their
// slices. A run ends in one chunk only, so no two threads write one element.
#include "access/pack.cuh"
#include "indexing/scatter.cuh"
#include "library/early_start.cuh"

constexpr int kChunk = ${chunk};
constexpr bool kHasOrder = ${has_order};
enum { kOrder = kFirstBuffer, kCarriedPlaces, kCarriedValues };

struct Parameters {
  Arguments arguments;
  Layout layout;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// A chunk of a scratch vector, with `padding` past its end.
template <class T>
__forceinline__ Pack<T, kChunk> read_chunk(const void* vector, Index first, Index end, T padding) {
  Pack<T, kChunk> chunk;
  if (first + kChunk <= end) {
    chunk.template load<Access::packed>(vector, first, Index(1));
  } else {
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      chunk.set(i, first + i < end ? static_cast<const T*>(vector)[first + i] : padding);
    }
  }
  return chunk;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_scatter_runs(const Parameters p) {
  wait_for_earlier_kernels();
  const Layout& layout = p.layout;
  const Index number = Index(blockIdx.x) * kThreads + threadIdx.x;
  if (number >= layout.item_count) return;
  const Item item = layout.item(number);
  const Index first = item.entry * kChunk;
  const Position no_place = layout.places;

  const auto places = read_chunk(p.arguments.operand(kPositions), first, layout.entries, no_place);
  const Position next =
      first + kChunk < layout.entries ? layout.position(p.arguments, first + kChunk) : no_place;
  const auto ends_run = [&](int i) {
    const Position place = places.get(i);
    return place != no_place && place != (i + 1 < kChunk ? places.get((i + 1) % kChunk) : next);
  };
  Pack<int64, kChunk> order;
  if (kHasOrder) order = read_chunk(p.arguments.operand(kOrder), first, layout.entries, int64(0));

  Value values[kChunk] = {};
  Value earlier[kChunk] = {};
#pragma unroll
  for (int i = 0; i < kChunk; ++i) {
    if (kCombine == Combine::assign ? ends_run(i) : places.get(i) != no_place) {
      values[i] = layout.value(p.arguments, kHasOrder ? order.get(i) : first + i, item.member);
    }
    if (kCombine != Combine::assign && ends_run(i)) {
      earlier[i] = layout.output(p.arguments, places.get(i), item.member);
    }
  }
#pragma unroll
  for (int i = 1; i < kChunk; ++i) {
    if (places.get(i) == places.get(i - 1)) values[i] = combined(values[i - 1], values[i]);
  }
#pragma unroll
  for (int i = 0; i < kChunk; ++i) {
    if (!ends_run(i)) continue;
    layout.output(p.arguments, places.get(i), item.member) = combined(earlier[i], values[i]);
  }

  auto* carried_places = static_cast<Position*>(p.arguments.operand(kCarriedPlaces));
  if (carried_places == nullptr) return;
  if (item.member == 0) carried_places[item.entry] = next == places.get(kChunk - 1) ? next : no_place;
  static_cast<Value*>(p.arguments.operand(kCarriedValues))[number] = values[kChunk - 1];
}
