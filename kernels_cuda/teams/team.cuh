// A team is the threads of a block that work on one result: a line of the block along x or along y.
// Both of the block's extents are powers of two, and it holds whole warps.
#include "library/prelude.cuh"

template <class T>
__forceinline__ T shuffle_xor(T value, int distance) {
  uint32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32& word : words) word = __shfl_xor_sync(0xffffffff, word, distance);
  memcpy(&value, words, sizeof value);
  return value;
}

template <bool kAlongX, int kMostThreads>
struct Team {
  static __forceinline__ int size() { return kAlongX ? blockDim.x : blockDim.y; }
  static __forceinline__ int member() { return kAlongX ? threadIdx.x : threadIdx.y; }
  static __forceinline__ int teams_per_block() { return kAlongX ? blockDim.y : blockDim.x; }
  static __forceinline__ int number_in_block() { return kAlongX ? threadIdx.y : threadIdx.x; }

  // Gives every member the team's values combined, in a fixed order. The whole block
  // must call it.
  template <class T, class Combine>
  static __forceinline__ T combine(T value, Combine both) {
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
    if constexpr (kAlongX) {
      __shared__ T of_warp[kMostThreads / 32];
#pragma unroll
      for (int distance = 1; distance < 32; distance *= 2) {
        if (distance < size()) value = both(value, shuffle_xor(value, distance));
      }
      const int warps = size() / 32;
      if (warps <= 1) return value;
      if (thread % 32 == 0) of_warp[thread / 32] = value;
      __syncthreads();
      value = of_warp[threadIdx.y * warps + (thread & (warps - 1))];
#pragma unroll 1
      for (int distance = 1; distance < warps; distance *= 2) {
        value = both(value, shuffle_xor(value, distance));
      }
    } else {
      __shared__ T of_thread[kMostThreads];
#pragma unroll 1
      for (int distance = blockDim.x; distance < 32; distance *= 2) {
        value = both(value, shuffle_xor(value, distance));
      }
      // What is left is one value for each team in each warp, or in each line of a wider block.
      const int width = max(blockDim.x, 32u);
      const int threads = blockDim.x * blockDim.y;
      if (width == threads) return value;
      of_thread[thread] = value;
      __syncthreads();
      if (thread < width) {
#pragma unroll 4
        for (int other = thread + width; other < threads; other += width) {
          value = both(value, of_thread[other]);
        }
        of_thread[thread] = value;
      }
      __syncthreads();
      value = of_thread[threadIdx.x];
    }
    // The next call reuses the shared memory.
    __syncthreads();
    return value;
  }
};
