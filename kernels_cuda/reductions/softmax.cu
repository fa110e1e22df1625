// output = alpha * softmax(input) + beta * output. A row stays in the registers of a team, or of
// one team in each block of a cluster, so that device memory is read once.
// Packs and neighbouring threads run along the row, or else across neighbouring rows.
#include "teams/cluster.cuh"
#include "library/early_start.cuh"
#include "access/pack.cuh"
#include "scalar/scalar_ops.cuh"
#include "reductions/row_parameters.cuh"
#include "teams/team.cuh"

#define CLUSTER_BLOCKS ${cluster_blocks}
using Element = ${element};
using Real = ${real};
constexpr int kThreads = ${threads};
constexpr int kBlocksPerProcessor = ${blocks_per_processor};
constexpr bool kAlongRows = ${along_rows};
constexpr int kLanes = ${lanes};
constexpr int kPacks = ${packs};
constexpr bool kLogarithm = ${logarithm};
constexpr bool kAccumulate = ${accumulate};

constexpr int kRowsPerPack = kAlongRows ? 1 : kLanes;
constexpr int kLanesPerRow = kAlongRows ? kLanes : 1;
enum { kOutput, kInput };
using Row = Team<kAlongRows, kThreads>;
using Elements = Pack<Element, kLanes>;

// One value for each row that a pack touches.
struct PerRow {
  Real of[kRowsPerPack];

  __forceinline__ void fill(Real value) {
#pragma unroll
    for (Real& x : of) x = value;
  }
  __forceinline__ Real& at(int lane) { return of[kAlongRows ? 0 : lane]; }
};

enum Round { kLargest, kSum, kRounds };
using Blocks = Cluster<CLUSTER_BLOCKS, Row, kAlongRows ? 1 : 32, PerRow, kRounds>;

template <class Combine>
__forceinline__ PerRow combine(Round round, PerRow own, Combine both) {
  return Blocks::combine(round, own, [=](PerRow a, const PerRow& b) {
#pragma unroll
    for (int row = 0; row < kRowsPerPack; ++row) a.of[row] = both(a.of[row], b.of[row]);
    return a;
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
#if CLUSTER_BLOCKS > 1
    __cluster_dims__(CLUSTER_BLOCKS, 1, 1)
#endif
        nk_softmax(const Parameters p) {
  wait_for_earlier_kernels();
  Blocks::open();
  const Index row =
      (Index(Blocks::number()) * Row::teams_per_block() + Row::number_in_block()) * kRowsPerPack;
  const Index length = row < p.row_count ? p.length : 0;
  const Offsets<kOperands> origin = p.rows.locate(row < p.row_count ? row : 0);
  const Index first = (Blocks::rank() * Row::size() + Row::member()) * kLanesPerRow;
  const Index spacing = CLUSTER_BLOCKS * Row::size() * kLanesPerRow;

  const auto offset = [&](int operand, int pack) {
    const Index stride = kLanesPerRow > 1 ? 1 : p.strides.of[operand];
    return origin.of[operand] + first * stride + pack * (spacing * stride);
  };
  const auto load = [&](Elements& elements, int operand, int pack) {
    elements.load<Access::packed>(p.arguments.operand(operand), offset(operand, pack), Index(1));
  };
  const auto is_inside = [&](int pack) { return pack * spacing < length - first; };

  // Packs past the end hold -inf, so that the arithmetic needs no branches.
  Elements loaded[kPacks];
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) loaded[i].set(lane, cast<Element>(lowest<Real>()));
    if (is_inside(i)) load(loaded[i], kInput, i);
  }
  Real held[kPacks][kLanes];
  PerRow largest;
  largest.fill(lowest<Real>());
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      held[i][lane] = cast<Real>(loaded[i].get(lane));
      // NaN is passed over here, and reaches the whole row through the sum.
      largest.at(lane) = fmax(largest.at(lane), held[i][lane]);
    }
  }
  largest = combine(kLargest, largest, [](Real a, Real b) { return fmax(a, b); });

  PerRow sum;
  sum.fill(0);
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const Real shifted = held[i][lane] - largest.at(lane);
      const Real exponential = ScalarOps::exp(shifted);
      held[i][lane] = kLogarithm ? shifted : exponential;
      sum.at(lane) += exponential;
    }
  }
  PerRow normalizer = combine(kSum, sum, [](Real a, Real b) { return a + b; });
#pragma unroll
  for (Real& x : normalizer.of) x = kLogarithm ? ScalarOps::log(x) : 1 / x;
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (!is_inside(i)) break;
    Elements old;
    if constexpr (kAccumulate) load(old, kOutput, i);
    Elements results;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const Real x = held[i][lane];
      Real y = kLogarithm ? x - normalizer.at(lane) : x * normalizer.at(lane);
      y *= p.arguments.scalar<Real>(0);
      if constexpr (kAccumulate) y += p.arguments.scalar<Real>(1) * cast<Real>(old.get(lane));
      results.set(lane, cast<Element>(y));
    }
    results.store<Access::packed>(p.arguments.operand(kOutput), offset(kOutput, i), Index(1));
  }
}
