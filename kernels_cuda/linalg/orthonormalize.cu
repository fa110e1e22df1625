// cuSOLVER's eigenvectors lose their orthogonality where squares underflow in its reflectors, as in
// a matrix of ones. That shows in their lengths, and affects only those of eigenvalues near 0, so
// Gram and Schmidt's method mends it.
#include "linalg/block.cuh"


__forceinline__ Number inner_product(const Number* x, const Number* y, Index length) {
  Number sum = number(0);
#pragma unroll 8
  for (Index i = threadIdx.x % kGroup; i < length; i += kGroup) sum = sum + conjugate(x[i]) * y[i];
  return group_sum<kGroup>(sum);
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_orthonormalize(const Parameters p) {
  const Index n = p.rows;
  const Index group = threadIdx.x / kGroup;
  const Index lane = threadIdx.x % kGroup;
  Number* v = static_cast<Number*>(p.arguments.operand(0)) + Index(blockIdx.x) * n * n;

  bool is_off = false;
  for (Index j = group; j < n; j += kGroups) {
    const Real square = real_of(inner_product(v + j * n, v + j * n, n));
    is_off |= fabs(square - 1) > max(n, Index(64)) * kEpsilon;
  }
  if (!__syncthreads_or(is_off)) return;

  for (Index k = 0; k < n; ++k) {
    Number* const x = v + k * n;
    if (group == 0) {
      const Real length = sqrt(real_of(inner_product(x, x, n)));
      for (Index i = lane; i < n; i += kGroup) x[i] = x[i] / length;
    }
    __syncthreads();
    for (Index j = k + 1 + group; j < n; j += kGroups) {
      const Number overlap = inner_product(x, v + j * n, n);
      for (Index i = lane; i < n; i += kGroup) v[j * n + i] = v[j * n + i] - x[i] * overlap;
    }
    __syncthreads();
  }
}
