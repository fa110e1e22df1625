// QR of a batch. cuBLAS has one, but it loses orthogonality where a low rank leaves columns whose
// squares underflow.
#include "linalg/block.cuh"
#include "linalg/reflection.cuh"

enum { kMatrices, kFactors };

// Replaces x by its length, negated if x[0] is positive, and the rest of its reflector. Gives the
// reflector's factor.
__forceinline__ Number make_reflector(Number* x, Index length) {
  const Number first = x[0];
  int exponent = -kExponentBias;
  for (Index i = threadIdx.x; i < length; i += kGroup) exponent = max(exponent, exponent_of(x[i]));
  for (int mask = kGroup / 2; mask > 0; mask /= 2) {
    exponent = max(exponent, __shfl_xor_sync(group_lanes<kGroup>(), exponent, mask));
  }
  Real rest = 0;
  for (Index i = 1 + threadIdx.x; i < length; i += kGroup) {
    rest += square_of(scaled(x[i], -exponent));
  }
  rest = group_sum<kGroup>(rest);
  if (rest == 0 && imag_of(first) == 0) return number(0);

  const Number head = scaled(first, -exponent);
  const Real image = -copysign(sqrt(square_of(head) + rest), real_of(head));
  const Number scale = number(1) / (head - number(image));
  __syncwarp(group_lanes<kGroup>());
  for (Index i = threadIdx.x; i < length; i += kGroup) {
    x[i] = i == 0 ? scaled(number(image), exponent) : scaled(x[i], -exponent) * scale;
  }
  return (number(image) - head) / image;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_householder(const Parameters p) {
  const Index m = p.rows;
  const Index n = p.columns;
  Number* a = static_cast<Number*>(p.arguments.operand(kMatrices)) + Index(blockIdx.x) * m * n;
  Number* factors =
      static_cast<Number*>(p.arguments.operand(kFactors)) + Index(blockIdx.x) * min(m, n);
  for (Index k = 0; k < min(m, n); ++k) {
    if (threadIdx.x < kGroup) {
      const Number factor = make_reflector(a + k * m + k, m - k);
      if (threadIdx.x == 0) factors[k] = factor;
    }
    __syncthreads();
    for (Index j = k + 1 + threadIdx.x / kGroup; j < n; j += kGroups) {
      reflect<kGroup>(a + j * m, a + k * m, conjugate(factors[k]), k, m);
    }
    __syncthreads();
  }
}
