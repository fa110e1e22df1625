// Attention for one query and one part of the keys. Each thread scores one key. Then teams of
// kColumns threads, a quad of columns each, add up every kTeams-th value.
#include "attention/head.cuh"
#include "library/early_start.cuh"
#include "teams/team.cuh"

constexpr int kThreads = ${threads};
constexpr int kColumns = ${columns};
constexpr int kTeams = kThreads / kColumns;
static_assert(kKeyQuads <= kThreads && kValueWidth <= kThreads);

extern "C" __global__ void __launch_bounds__(kThreads, 2) nk_attention_rows(const Parameters p) {
  __shared__ Quad scaled[kKeyQuads];
  __shared__ float weights[kThreads];
  __shared__ Quad team_sums[kTeams][kColumns];
  using Block = Team<true, kThreads>;
  const int thread = threadIdx.x;
  const Head head(p, Index(blockIdx.x) / p.queries);
  const Index query = Index(blockIdx.x) % p.queries;
  const Index end = head.end_of_keys(query);
  wait_for_earlier_kernels();
  if (thread < kKeyQuads) scaled[thread] = head.scaled_query(query, thread);
  __syncthreads();

  const Index key = head.first_key() + thread;
  float score = key < end ? head.hidden_score() : lowest<float>();
  if (key < end && head.keeps(query, key)) {
    score = 0;
#pragma unroll 16
    for (int quad = 0; quad < kKeyQuads; ++quad) {
      score = add_dot(score, scaled[quad], head.quad<kK>(key, end, quad));
    }
    score = head.biased(score, query, key);
  }
  // NaN is passed over here, and reaches the total through its own weight.
  const float largest =
      Block::combine(fmaxf(score, kLowestFinite), [](float a, float b) { return fmaxf(a, b); });
  const float weight = weights[thread] = __expf(score - largest);
  const float total = Block::combine(weight, [](float a, float b) { return a + b; });
  __syncthreads();

  const int team = thread / kColumns;
  Quad sums = {};
#pragma unroll 16
  for (int step = 0; step < kColumns; ++step) {
    const int i = team + step * kTeams;
    // A value with no weight is not read, unless 0 * inf must give NaN.
    const Index readable = kIsLiteral || weights[i] != 0 ? end : 0;
    add_multiple(sums, weights[i], head.quad<kV>(head.first_key() + i, readable, thread % kColumns));
  }
  team_sums[team][thread % kColumns] = sums;
  __syncthreads();

  if (thread == 0) head.store_statistics(query, largest, total);
  if (thread >= kValueWidth) return;
  float sum = 0;
  for (int i = 0; i < kTeams; ++i) sum += team_sums[i][thread / 4].of[thread % 4];
  head.store(query, thread, sum, total);
}
