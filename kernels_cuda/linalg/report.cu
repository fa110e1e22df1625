// Turns the libraries' status of each matrix into a Fault.
#include "access/parameters.cuh"

constexpr int kThreads = ${threads};

struct Parameters {
  Arguments arguments;
  Index count;
  Index kind;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_report(const Parameters p) {
  const Index i = Index(blockIdx.x) * kThreads + threadIdx.x;
  if (i < p.count && static_cast<const int*>(p.arguments.operand(0))[i] != 0) {
    p.arguments.state->report(Fault::Kind(p.kind), i, p.count);
  }
}
