#include "linalg/numbers.cuh"

// x -= factor * v * (v's adjoint * x), where v is 0 before row k, 1 there, and then as stored. Each
// of a group of threads keeps to its own rows, whatever k is, so none waits for another's.
template <int kGroup>
__forceinline__ void reflect(Number* x, const Number* stored, Number factor, Index k, Index rows) {
  const auto v = [&](Index i) { return i == k ? number(1) : stored[i]; };
  const Index first = k + ((Index(threadIdx.x) - k) & (kGroup - 1));
  Number sum = number(0);
  for (Index i = first; i < rows; i += kGroup) sum = sum + conjugate(v(i)) * x[i];
  const Number step = factor * group_sum<kGroup>(sum);
  for (Index i = first; i < rows; i += kGroup) x[i] = x[i] - v(i) * step;
}
