// Integer sums and extremes, through each block's own bins. See Bins in csrc/backends/gpu/scatter.h.
#include "indexing/scatter.cuh"

constexpr int kBatch = ${batch};
constexpr int kBins = ${bins};
constexpr bool kHoldAll = ${hold_all};

struct Parameters {
  Arguments arguments;
  Layout layout;
  Index slice_size;
  Index copies;
  Index rounds;
};
static_assert(sizeof(Parameters) == kParameterBytes);

__forceinline__ Value nothing() {
  return kCombine == Combine::add ? 0 : kCombine == Combine::max ? lowest<Value>() : highest<Value>();
}

template <class T>
__forceinline__ void combine_atomically(T* target, T value) {
  if constexpr (kCombine == Combine::add) {
    atomicAdd(reinterpret_cast<Unsigned<T>*>(target), Unsigned<T>(value));
  } else if constexpr (kCombine == Combine::max) {
    atomicMax(target, value);
  } else {
    atomicMin(target, value);
  }
}

// Shared memory has no 64-bit atomic sum but a loop, so the halves are summed apart.
constexpr int kWords = kCombine == Combine::add ? sizeof(Value) / 4 : 1;
using Word = Choose<kWords == 1, Value, uint32>;

struct Bins {
  Word words[kWords][kBins];

  __forceinline__ void clear(int bin) {
#pragma unroll
    for (int word = 0; word < kWords; ++word) words[word][bin] = Word(nothing());
  }
  __forceinline__ void take(int bin, Value value) {
    if constexpr (kWords == 1) {
      combine_atomically(reinterpret_cast<Value*>(&words[0][bin]), value);
    } else {
      const uint32 low = uint32(value);
      const uint32 carry = atomicAdd(half(0, bin), low) + low < low;
      const uint32 high = uint32(uint64(value) >> 32) + carry;
      if (high != 0) atomicAdd(half(kWords - 1, bin), high);
    }
  }
  __forceinline__ Value value(int bin) const {
    if constexpr (kWords == 1) return words[0][bin];
    return Value(uint64(words[kWords - 1][bin]) << 32 | words[0][bin]);
  }
  __forceinline__ uint32* half(int word, int bin) {
    return reinterpret_cast<uint32*>(&words[word][bin]);
  }
};

// The output's elements are numbered by place, then by member.
using Element = Unsigned<Index>;
constexpr Element kUnclaimed = Element(-1);

// Neighbours get neighbouring bins, and yet elements a power of two apart seldom share one.
__forceinline__ int bin_of(Element element) {
  return (element ^ (element / kBins) ^ (element / kBins / kBins)) % kBins;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_scatter_atomic(const Parameters p) {
  __shared__ Bins bins;
  __shared__ Element owners[kHoldAll ? 1 : kBins];
  const Layout& layout = p.layout;
  const int thread = threadIdx.x;
  const Index slice_size = kHasSlices ? p.slice_size : 1;
  const int copies = kHoldAll ? p.copies : 1;
  const int used = kHoldAll ? layout.places * slice_size : kBins;
  for (int bin = thread; bin < used * copies; bin += kThreads) {
    bins.clear(bin);
    if constexpr (!kHoldAll) owners[bin] = kUnclaimed;
  }
  __syncthreads();

  for (Index round = 0; round < p.rounds; ++round) {
    const Index first = (Index(blockIdx.x) * p.rounds + round) * kThreads * kBatch + thread;
    const Batch<kBatch> batch(p.arguments, layout, first);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const Index place = batch.places[i];
      const Index member = batch.items[i].member;
      if (place == layout.places) continue;
      const Element element = place * slice_size + member;
      if constexpr (kHoldAll) {
        bins.take(element * copies + (thread & (copies - 1)), batch.values[i]);
      } else {
        const int bin = bin_of(element);
        const Element owner = atomicCAS(&owners[bin], kUnclaimed, element);
        if (owner == kUnclaimed || owner == element) {
          bins.take(bin, batch.values[i]);
        } else {
          combine_atomically(&layout.output(p.arguments, place, member), batch.values[i]);
        }
      }
    }
  }
  __syncthreads();

  for (int k = thread; k < used; k += kThreads) {
    Value total = nothing();
    // Each thread starts at another copy, and so in another bank.
    for (int copy = 0; copy < copies; ++copy) {
      total = combined(total, bins.value(k * copies + ((copy + thread) & (copies - 1))));
    }
    if (total == nothing()) continue;
    const Index element = kHoldAll ? k : owners[k];
    combine_atomically(&layout.output(p.arguments, element / slice_size, element % slice_size),
                       total);
  }
}
