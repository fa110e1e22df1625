#include "library/prelude.cuh"

// The sum of `own` over the block's earlier threads, and over all. The whole block must call it, and
// pass a barrier before it calls it again.
template <int kThreads, class T>
__forceinline__ T sum_before(T own, T* total = nullptr) {
  __shared__ T of_warp[kThreads / 32];
  const uint32 lane = threadIdx.x % 32;
  T sum = own;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(0xffffffff, sum, distance);
    if (lane >= distance) sum += earlier;
  }
  if (lane == 31) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  T all = of_warp[kThreads / 32 - 1];
#pragma unroll
  for (int warp = 0; warp < kThreads / 32 - 1; ++warp) {
    all += of_warp[warp];
    if (warp < threadIdx.x / 32) sum += of_warp[warp];
  }
  if (total != nullptr) *total = all;
  return sum - own;
}
