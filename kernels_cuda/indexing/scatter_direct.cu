// Each item goes straight to the output, unless another entry has won its place.
#include "indexing/scatter.cuh"
#include "library/early_start.cuh"

constexpr int kBatch = ${batch};
constexpr bool kHasWinners = ${has_winners};
enum { kWinners = kFirstBuffer };

struct Parameters {
  Arguments arguments;
  Layout layout;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_scatter_direct(const Parameters p) {
  wait_for_earlier_kernels();
  const Layout& layout = p.layout;
  const auto* winners = static_cast<const int32*>(p.arguments.operand(kWinners));
  Batch<kBatch> batch(p.arguments, layout, Index(blockIdx.x) * kThreads * kBatch + threadIdx.x);
  Index winner[kBatch];
  Value earlier[kBatch] = {};
#pragma unroll
  for (int i = 0; i < kBatch; ++i) {
    winner[i] = -1;
    if (batch.places[i] == layout.places) continue;
    winner[i] = kHasWinners ? winners[batch.places[i]] : batch.items[i].entry;
    if (kCombine != Combine::assign) {
      earlier[i] = layout.output(p.arguments, batch.places[i], batch.items[i].member);
    }
  }
#pragma unroll
  for (int i = 0; i < kBatch; ++i) {
    if (winner[i] != batch.items[i].entry) continue;
    layout.output(p.arguments, batch.places[i], batch.items[i].member) =
        combined(earlier[i], batch.values[i]);
  }
}
