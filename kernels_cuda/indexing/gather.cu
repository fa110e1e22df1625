// output = the element `index * stride` places on from the source's. The lanes of a pack share
// their index.
#include "access/pack.cuh"
#include "access/parameters.cuh"

using Element = ${element};
using Selector = ${selector};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
constexpr int kUnroll = ${unroll};
constexpr bool kLabels = ${labels};
enum { kOutput, kSource, kIndices };

struct Parameters {
  Arguments arguments;
  Index count;
  Index extent;
  Index stride;
  Axes<kRank, kOperands> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_gather(const Parameters p) {
  const Index first = (Index(blockIdx.x) * kThreads * kUnroll + threadIdx.x) * kLanes;
  const auto position = [&](int i) { return first + i * kThreads * kLanes; };
  Offsets<kOperands> offsets[kUnroll];
  Selector indices[kUnroll];
  Pack<Element, kLanes> values[kUnroll] = {};
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (position(i) >= p.count) continue;
    offsets[i] = p.axes.locate(position(i));
    indices[i] = static_cast<Selector*>(p.arguments.operand(kIndices))[offsets[i].of[kIndices]];
  }
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (position(i) >= p.count) continue;
    if (indices[i] < (kLabels ? 0 : -p.extent) || indices[i] >= p.extent) {
      p.arguments.state->report(kLabels ? Fault::label_out_of_range : Fault::index_out_of_range,
                                indices[i], p.extent);
      continue;
    }
    const Index index = indices[i] < 0 ? indices[i] + p.extent : indices[i];
    values[i].load<Access::packed>(p.arguments.operand(kSource),
                                   offsets[i].of[kSource] + index * p.stride, Index(1));
  }
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (position(i) >= p.count) continue;
    values[i].store<Access::packed>(p.arguments.operand(kOutput), offsets[i].of[kOutput], Index(1));
  }
}
