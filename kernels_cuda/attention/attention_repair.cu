// Follows cuDNN's forward pass, with a thread for each query. It gives the row its statistics, and
// computes it again if the library's arithmetic may have strayed from ours: that folds the scale
// into each exponent, which huge scores do not survive, and has its own rule for a row of -inf.
#include "attention/head.cuh"
#include "library/early_start.cuh"

constexpr int kThreads = ${threads};
// Few, so that the registers of the rare case do not slow the usual one.
constexpr int kQuadsAtOnce = 8;
constexpr int kLogTotals = kFirstOther;
// Up to here, the rounding of an exponent cannot make a 16-bit weight overflow.
constexpr float kLargestTrusted = 0x1p20f;

// Gives kQuadsAtOnce quads of the row from `first`.
__forceinline__ void compute_columns(const Head& head, Index query, int first) {
  const Index end = head.end_of_keys(query);
  float largest = kLowestFinite;
  float total = 0;
  Quad sums[kQuadsAtOnce] = {};
#pragma unroll 1
  for (Index key = 0; key < end; ++key) {
    float score = 0;
#pragma unroll 2
    for (int i = 0; i < kKeyQuads; ++i) {
      score = add_dot(score, head.scaled_query(query, i), head.quad<kK>(key, end, i));
    }
    const float peak = fmaxf(largest, score);
    const float shrink = __expf(largest - peak);
    const float weight = __expf(score - peak);
    largest = peak;
    total = fmaf(total, shrink, weight);
#pragma unroll
    for (int i = 0; i < kQuadsAtOnce; ++i) {
#pragma unroll
      for (float& sum : sums[i].of) sum *= shrink;
      add_multiple(sums[i], weight, head.quad<kV>(key, end, first + i));
    }
  }
  head.store_statistics(query, largest, total);
#pragma unroll
  for (int i = 0; i < 4 * kQuadsAtOnce; ++i) {
    if (4 * first + i < kValueWidth) head.store(query, 4 * first + i, sums[i / 4].of[i % 4], total);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_attention_repair(const Parameters p) {
  const Index tiles = (p.queries + kThreads - 1) / kThreads;
  const Head head(p, Index(blockIdx.x) / tiles);
  const Index query = Index(blockIdx.x) % tiles * kThreads + threadIdx.x;
  wait_for_earlier_kernels();
  if (query >= p.queries) return;
  const float log_total = head.at<float>(kLogTotals, query, 0);
  if (fabsf(log_total) <= kLargestTrusted && p.arguments.scalar<float>(0) > 0) {
    head.store_statistics(query, log_total, 1);
  } else {
#pragma unroll 1
    for (int i = 0; 4 * i < kValueWidth; i += kQuadsAtOnce) compute_columns(head, query, i);
  }
}
