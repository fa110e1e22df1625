// Determinants from the libraries' LU factors. Each warp takes one matrix.
#include "linalg/determinant.cuh"

using Pivot = ${pivot};
constexpr int kThreads = ${threads};
constexpr bool kTakesLogarithm = ${logarithm};
enum { kFactors, kPivots, kStatus, kResult, kLogarithms };

struct Parameters {
  Arguments arguments;
  Index matrices;
  Index order;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_determinant(const Parameters p) {
  const Index matrix = Index(blockIdx.x) * (kThreads / 32) + threadIdx.x / 32;
  if (matrix >= p.matrices) return;
  const auto* factors = static_cast<const Number*>(p.arguments.operand(kFactors));
  const auto* pivots = static_cast<const Pivot*>(p.arguments.operand(kPivots));

  Determinant product{number(1), 0};
  for (Index k = threadIdx.x % 32; k < p.order; k += 32) {
    const Index row = matrix * p.order + k;
    // Pivots count from 1.
    product.multiply(factors[row * p.order + k] * Real(pivots[row] == k + 1 ? 1 : -1));
  }
  for (int mask = 16; mask > 0; mask /= 2) {
    product.exponent += __shfl_xor_sync(~0u, product.exponent, mask);
    product.multiply(shuffle(~0u, product.mantissa, mask));
  }
  if (threadIdx.x % 32 != 0) return;
  product.store(
      static_cast<const int*>(p.arguments.operand(kStatus))[matrix] > 0,
      static_cast<Number*>(p.arguments.operand(kResult)) + matrix,
      kTakesLogarithm ? static_cast<Real*>(p.arguments.operand(kLogarithms)) + matrix : nullptr);
}
