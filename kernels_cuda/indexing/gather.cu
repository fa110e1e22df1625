// output = the element `index * stride` places on from the source's. The lanes of a pack share
// their index.
#include "access/pack.cuh"
#include "access/parameters.cuh"
#include "library/early_start.cuh"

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
  wait_for_earlier_kernels();
  const Index first = (Index(blockIdx.x) * kThreads * kUnroll + threadIdx.x) * kLanes;
  const auto position = [&](int i) { return first + i * kThreads * kLanes; };
  // Nothing branches until all is loaded, so that the loads overlap. A position past the end
  // repeats the last, and a bad index picks the first element.
  Offsets<kOperands> offsets[kUnroll];
  Selector indices[kUnroll];
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    offsets[i] = p.axes.locate(min(position(i), p.count - kLanes));
    indices[i] = static_cast<Selector*>(p.arguments.operand(kIndices))[offsets[i].of[kIndices]];
  }
  Pack<Element, kLanes> values[kUnroll];
  Selector bad_index = 0;
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    const int64 place = int64(indices[i]) + (!kLabels && indices[i] < 0 ? p.extent : 0);
    const bool is_bad = uint64(place) >= uint64(p.extent);
    if (is_bad) bad_index = indices[i];
    const Index offset = offsets[i].of[kSource] + (is_bad ? 0 : Index(place)) * p.stride;
    values[i].load<Access::packed>(p.arguments.operand(kSource), offset, Index(1));
  }
#pragma unroll
  for (int i = 0; i < kUnroll; ++i) {
    if (position(i) >= p.count) continue;
    values[i].store<Access::packed>(p.arguments.operand(kOutput), offsets[i].of[kOutput], Index(1));
  }
  if (bad_index != 0) {
    p.arguments.state->report(kLabels ? Fault::label_out_of_range : Fault::index_out_of_range,
                              bad_index, p.extent);
  }
}
