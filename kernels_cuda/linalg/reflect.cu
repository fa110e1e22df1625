// Q from Householder's reflectors, which the libraries can form only one matrix at a time. A group
// of threads reflects one column of the identity. Matrices are gapless and column-major.
#include "linalg/reflection.cuh"

constexpr int kThreads = ${threads};
constexpr int kGroup = ${group};
// Whether each column takes the sign that makes R's diagonal positive.
constexpr bool kFixesSigns = ${fixes_signs};
enum { kQ, kReflectors, kFactors };

struct Parameters {
  Arguments arguments;
  Index matrices;
  Index rows;
  Index q_columns;
  Index packed_columns;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_reflect(const Parameters p) {
  const Index column = Index(blockIdx.x) * (kThreads / kGroup) + threadIdx.x / kGroup;
  const Index matrix = column / p.q_columns;
  if (matrix >= p.matrices) return;
  const Index lane = threadIdx.x % kGroup;
  const Index j = column % p.q_columns;
  const Index m = p.rows;
  const Index count = min(m, p.packed_columns);
  Number* q = static_cast<Number*>(p.arguments.operand(kQ)) + column * m;
  const Number* packed =
      static_cast<const Number*>(p.arguments.operand(kReflectors)) + matrix * p.packed_columns * m;
  const Number* factors =
      static_cast<const Number*>(p.arguments.operand(kFactors)) + matrix * count;

  const bool flips = kFixesSigns && j < count && real_of(packed[j * m + j]) < 0;
  for (Index i = lane; i < m; i += kGroup) q[i] = number(i != j ? 0 : flips ? -1 : 1);
  for (Index k = min(j, count - 1); k >= 0; --k) {
    reflect<kGroup>(q, packed + k * m, factors[k], k, m);
  }
}
