// Nothing but float32 multiply-adds, in independent chains: the ceiling for benchmarks.
#include "access/parameters.cuh"

constexpr int kChains = ${chains};

struct Parameters {
  Arguments arguments;
  Index rounds;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void nk_multiply_adds(const Parameters p) {
  const float32 factor = p.arguments.scalar<float32>(0);
  float32 chains[kChains];
#pragma unroll
  for (int i = 0; i < kChains; ++i) chains[i] = threadIdx.x + i;
#pragma unroll 32
  for (Index round = 0; round < p.rounds; ++round) {
#pragma unroll
    for (float32& x : chains) x = fmaf(x, factor, 1.0f);
  }
  float32 total = 0;
#pragma unroll
  for (const float32 x : chains) total += x;
  // Never true for a positive factor, which the compiler cannot know.
  if (total < 0) p.arguments.state->report(Fault::none, 0, 0);
}
