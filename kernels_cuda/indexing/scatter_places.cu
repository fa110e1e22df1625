// The keys by which a scatter's entries are sorted.
#include "indexing/positions.cuh"
#include "library/early_start.cuh"

using Place = ${place};
using Position = ${position};
constexpr int kThreads = ${threads};
constexpr int kBatch = ${batch};
enum { kPlaces, kPositions };

struct Parameters {
  Arguments arguments;
  Index entries;
  Index places;
  Index position_step;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_scatter_places(const Parameters p) {
  wait_for_earlier_kernels();
  const Index first = Index(blockIdx.x) * kThreads * kBatch + threadIdx.x;
  Position positions[kBatch];
#pragma unroll
  for (int i = 0; i < kBatch; ++i) {
    const Index offset = min(first + i * kThreads, p.entries - 1) * p.position_step;
    positions[i] = static_cast<const Position*>(p.arguments.operand(kPositions))[offset];
  }
#pragma unroll
  for (int i = 0; i < kBatch; ++i) {
    if (first + i * kThreads >= p.entries) continue;
    static_cast<Place*>(p.arguments.operand(kPlaces))[first + i * kThreads] =
        checked_place(positions[i], p.places, p.arguments.state);
  }
}
