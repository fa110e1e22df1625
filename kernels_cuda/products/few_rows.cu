// A product of a few rows, as FewRows in csrc/backends/gpu/few_rows.h shares it out.
#include "products/tail.cuh"
#include "teams/team.cuh"

constexpr int kThreads = ${threads};
constexpr int kRows = ${rows};
// Whether a thread asks for its first steps of b while the kernel ahead still runs.
constexpr bool kPrefetches = ${prefetches};
constexpr int kPrefetchedSteps = 8;
constexpr int kUnrolled = ${unrolled};

using Members = Team<kAlongDepth, kThreads>;

struct Parameters {
  Product product;
  Index down, across;
};
static_assert(sizeof(Parameters) == kParameterBytes);

struct Quad {
  Real of[4];
};
struct Sums {
  Quad rows[kRows];
};

// Where one line of a square of b starts. A line past the edge repeats the last one.
struct Line {
  Index k, column;

  __forceinline__ Line(const Product& p, int i, Index square_k, Index square_column, Index end_k)
      : k(kAlongDepth ? square_k : min(square_k + i, end_k - 1)),
        column(kAlongDepth ? min(square_column + i, p.n - 1) : square_column) {}
};

__forceinline__ void prefetch(const Product& p, Index row, Index column, Index k, Index end_k) {
  if (Members::member() == 0) {
    Tail::prefetch(p, row, column);
    if constexpr (kQuantized) {
      prefetch_early(p.address<Real>(kScale, 0, column));
      prefetch_early(p.address<Zero>(kZero, 0, column));
    }
  }
#pragma unroll 1
  for (int step = 0; step < kPrefetchedSteps && k < end_k; ++step, k += 4 * Members::size()) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Line line(p, i, k, column, end_k);
      prefetch_early(p.address<Weight>(kB, line.k, line.column));
    }
  }
}

__forceinline__ Sums member_sums(const Product& p, Index row, Index column, Index k, Index end_k) {
  Pack<Real, 4> scale;
  Pack<Zero, 4> zero;
  const auto load_parameters = [&](Index at, Index count) {
    if constexpr (kQuantized) {
      scale = load_pack<Real, kPackedParameters, !kPerDepth>(p, kScale, at, column, count);
      zero = load_pack<Zero, kPackedParameters, !kPerDepth>(p, kZero, at, column, count);
    }
  };
  if constexpr (!kPerDepth) load_parameters(0, p.n - column);

  Sums sums = {};
#pragma unroll 1
  for (; k < end_k; k += 4 * kUnrolled * Members::size()) {
    // A step past the end repeats the first, so that no load needs a branch.
    const auto k_of = [&](int step) { return k + 4 * step * Members::size(); };
    const auto loaded_k = [&](int step) { return k_of(step) < end_k ? k_of(step) : k; };
    Pack<Weight, 4> lines[kUnrolled][4];
    Pack<Element, 4> factors[kUnrolled][kRows];
#pragma unroll
    for (int step = 0; step < kUnrolled; ++step) {
      const Index at = loaded_k(step);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Line line(p, i, at, column, end_k);
        lines[step][i] = load_pack<Weight, kPackedB, !kAlongDepth>(
            p, kB, line.k, line.column, kAlongDepth ? end_k - at : p.n - column);
      }
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        factors[step][r] =
            load_pack<Element, kPackedA, true>(p, kA, min(row + r, p.m - 1), at, end_k - at);
      }
    }
#pragma unroll
    for (int step = 0; step < kUnrolled; ++step) {
      if constexpr (kPerDepth) load_parameters(loaded_k(step), end_k - loaded_k(step));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool exists = k_of(step) + (kPackedA ? 0 : i) < end_k;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const int own = kPerDepth ? i : j;
          Real weight = cast<Real>(kAlongDepth ? lines[step][j].get(i) : lines[step][i].get(j));
          if constexpr (kQuantized) weight = (weight - cast<Real>(zero.get(own))) * scale.get(own);
#pragma unroll
          for (int r = 0; r < kRows; ++r) {
            Real& sum = sums.rows[r].of[j];
            sum = exists ? fma(cast<Real>(factors[step][r].get(i)), weight, sum) : sum;
          }
        }
      }
    }
  }
  return sums;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_few_rows(const Parameters parameters) {
  const Product& p = parameters.product;
  const Index block = blockIdx.x;
  const Index row = block % parameters.down * kRows;
  const Index column =
      4 * (block / parameters.down % parameters.across * Members::teams_per_block() +
           Members::number_in_block());
  const Index split = block / parameters.down / parameters.across;
  const Index first_k = split * p.chunk + 4 * Members::member();
  const Index end_k = split * p.chunk + min(p.chunk, p.k - split * p.chunk);
  if (kPrefetches && column < p.n) prefetch(p, row, column, first_k, end_k);
  wait_for_earlier_kernels();

  // The members take the team's results in turn.
  const auto exists = [&](int result) {
    return result < 4 * kRows && row + result / 4 < p.m && column + result % 4 < p.n;
  };
  Tail tail;
  const auto load_tail = [&](int result) {
    if (exists(result)) tail.load(p, row + result / 4, column + result % 4);
  };
  load_tail(Members::member());

  Sums sums = {};
  if (column < p.n) sums = member_sums(p, row, column, first_k, end_k);
  sums = Members::combine(sums, [](Sums a, const Sums& b) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int j = 0; j < 4; ++j) a.rows[r].of[j] += b.rows[r].of[j];
    }
    return a;
  });

#pragma unroll 1
  for (int result = Members::member(); result < 4 * kRows; result += Members::size()) {
    Real sum = 0;
#pragma unroll
    for (int i = 0; i < 4 * kRows; ++i) sum = i == result ? sums.rows[i / 4].of[i % 4] : sum;
    if (exists(result)) tail.run(p, split, row + result / 4, column + result % 4, sum);
    load_tail(result + Members::size());
  }
}
