// Binary searches of one table. All take the same number of steps, so a thread runs several at once.
// The entries that the first steps can meet lie far apart, so a block gathers them in shared memory.
#include "access/parameters.cuh"

using Value = ${value};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kUnroll = ${unroll};
constexpr int kTreeLevels = ${tree_levels};
constexpr bool kRight = ${right};
enum { kOutput, kValues, kTable };

struct Parameters {
  Arguments arguments;
  Index count;
  Index length;
  Index step;
  Index levels;
  Axes<kRank, 2> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// NaN is the largest value.
__forceinline__ bool precedes(Value a, Value b) { return a == a && !(a >= b); }

__forceinline__ bool passes(Value value, Value entry) {
  return kRight ? !precedes(value, entry) : precedes(entry, value);
}

// The entry that a search meets after the turns that are the bits of `node`, below its highest.
__forceinline__ Index entry_at(uint32 node, Index choices) {
  Index found = 0;
  for (int bit = 30 - __clz(node); bit >= 0; --bit, choices -= choices / 2) {
    if (node >> bit & 1) found += choices / 2;
  }
  return found + choices / 2 - 1;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_search(const Parameters p) {
  const Index first = Index(blockIdx.x) * kThreads * kUnroll + threadIdx.x;
  const auto* table = static_cast<const Value*>(p.arguments.operand(kTable));
  Value values[kUnroll];
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    const Index offset = p.axes.locate(min(first + i * kThreads, p.count - 1)).of[kValues];
    values[i] = static_cast<const Value*>(p.arguments.operand(kValues))[offset];
  }
  __shared__ Value tree[1 << kTreeLevels];
  for (uint32 node = threadIdx.x + 1; node < 1u << p.levels; node += kThreads) {
    tree[node] = table[entry_at(node, p.length + 1) * p.step];
  }
  __syncthreads();

  // Each result is one of the `choices` from `found` on.
  Index choices = p.length + 1;
  Index found[kUnroll] = {};
  uint32 nodes[kUnroll];
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) nodes[i] = 1;
  for (int level = 0; level < p.levels; ++level, choices -= choices / 2) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const bool is_passed = passes(values[i], tree[nodes[i]]);
      nodes[i] = 2 * nodes[i] + is_passed;
      if (is_passed) found[i] += choices / 2;
    }
  }
  for (; choices > 1; choices -= choices / 2) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const Index middle = found[i] + choices / 2;
      if (passes(values[i], table[(middle - 1) * p.step])) found[i] = middle;
    }
  }
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (first + i * kThreads >= p.count) continue;
    const Index offset = p.axes.locate(first + i * kThreads).of[kOutput];
    static_cast<int64*>(p.arguments.operand(kOutput))[offset] = found[i];
  }
}
