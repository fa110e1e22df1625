// cuSOLVER's LU can lose a NaN. For a matrix that holds one, this makes the last pivot NaN, which
// spreads to every result, and takes back any report of a pivot of 0.
#include "linalg/numbers.cuh"

constexpr int kThreads = ${threads};
constexpr int kUnroll = ${unroll};
constexpr int kRank = ${rank};
enum { kMatrices, kLastPivots, kStatus };

struct Parameters {
  Arguments arguments;
  Index count;
  Axes<kRank, 3> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_spread_nan(const Parameters p) {
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const Index at = (Index(blockIdx.x) * kUnroll + u) * kThreads + threadIdx.x;
    const Offsets<3> place = p.axes.locate(min(at, p.count - 1));
    const Real size =
        size_of(static_cast<const Number*>(p.arguments.operand(kMatrices))[place.of[kMatrices]]);
    if (size == size) continue;
    const Real nan = highest<Real>() - highest<Real>();
    static_cast<Number*>(p.arguments.operand(kLastPivots))[place.of[kLastPivots]] = number(nan, nan);
    static_cast<int*>(p.arguments.operand(kStatus))[place.of[kStatus]] = 0;
  }
}
