// Binary searches of one table. All take the same number of steps, so a thread runs several at once.
#include "access/parameters.cuh"

using Value = ${value};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kUnroll = ${unroll};
constexpr bool kRight = ${right};
enum { kOutput, kValues, kTable };

struct Parameters {
  Arguments arguments;
  Index count;
  Index length;
  Index step;
  Axes<kRank, 2> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// NaN is the largest value.
__forceinline__ bool precedes(Value a, Value b) { return a == a && !(a >= b); }

extern "C" __global__ void __launch_bounds__(kThreads) nk_search(const Parameters p) {
  const Index first = Index(blockIdx.x) * kThreads * kUnroll + threadIdx.x;
  const auto* table = static_cast<const Value*>(p.arguments.operand(kTable));
  Value values[kUnroll];
  Index found[kUnroll] = {};
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    const Index offset = p.axes.locate(min(first + i * kThreads, p.count - 1)).of[kValues];
    values[i] = static_cast<const Value*>(p.arguments.operand(kValues))[offset];
  }
  // Each result is one of the `choices` from `found` on.
  for (Index choices = p.length + 1; choices > 1; choices -= choices / 2) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const Index middle = found[i] + choices / 2;
      const Value entry = table[(middle - 1) * p.step];
      if (kRight ? !precedes(values[i], entry) : precedes(entry, values[i])) found[i] = middle;
    }
  }
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (first + i * kThreads >= p.count) continue;
    const Index offset = p.axes.locate(first + i * kThreads).of[kOutput];
    static_cast<int64*>(p.arguments.operand(kOutput))[offset] = found[i];
  }
}
