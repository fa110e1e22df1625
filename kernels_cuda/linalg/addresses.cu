// The address of each matrix, which is how the libraries take a batch.
#include "access/parameters.cuh"

using Number = ${number};
constexpr int kThreads = ${threads};
enum { kAddresses, kMatrices };

struct Parameters {
  Arguments arguments;
  Index count;
  Index step;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_addresses(const Parameters p) {
  const Index i = Index(blockIdx.x) * kThreads + threadIdx.x;
  if (i >= p.count) return;
  static_cast<Number**>(p.arguments.operand(kAddresses))[i] =
      static_cast<Number*>(p.arguments.operand(kMatrices)) + i * p.step;
}
