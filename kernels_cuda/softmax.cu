// output = alpha * softmax(input) + beta * output. A team keeps a row in its registers, so that
// device memory is read once. What does not fit is read again, as a rule from the cache.
#include "pack.cuh"
#include "parameters.cuh"
#include "scalar_ops.cuh"
#include "team.cuh"

using Element = ${element};
using Real = ${real};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr bool kAlongRows = ${along_rows};
constexpr int kLanes = ${lanes};
constexpr int kPacks = ${packs};
constexpr bool kOverflows = ${overflows};
constexpr bool kLogarithm = ${logarithm};
constexpr bool kAccumulate = ${accumulate};

enum { kOutput, kInput };
using Row = Team<kAlongRows, kThreads>;
using Elements = Pack<Element, kLanes>;

struct Parameters {
  Arguments arguments;
  Index row_count;
  Index length;
  Offsets<kOperands> strides;
  Axes<kRank, kOperands> rows;
};
static_assert(sizeof(Parameters) == kParameterBytes);

struct Reals {
  Real of[kLanes];

  __forceinline__ void widen(const Elements& elements) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) of[lane] = cast<Real>(elements.get(lane));
  }
  // NaN is passed over here, and reaches the whole row through the sum.
  __forceinline__ Real largest(Real so_far) const {
#pragma unroll
    for (const Real x : of) so_far = fmax(so_far, x);
    return so_far;
  }
  // Leaves what the result still needs, and returns the sum of the exponentials.
  __forceinline__ Real exponentiate(Real largest) {
    Real sum = 0;
#pragma unroll
    for (Real& x : of) {
      const Real exponential = ScalarOps::exp(x - largest);
      x = kLogarithm ? x - largest : exponential;
      sum += exponential;
    }
    return sum;
  }
};

extern "C" __global__ void __launch_bounds__(kThreads) nk_softmax(const Parameters p) {
  const Index row = Index(blockIdx.x) * Row::teams_per_block() + Row::number_in_block();
  const Index length = row < p.row_count ? p.length : 0;
  const Offsets<kOperands> origin = p.rows.locate(row < p.row_count ? row : 0);
  const Index first = Row::member() * kLanes;
  const Index spacing = Row::size() * kLanes;

  const auto offset = [&](int operand, Index at) {
    return origin.of[operand] + (kLanes > 1 ? at : at * p.strides.of[operand]);
  };
  const auto load = [&](int operand, Index at) {
    Elements elements;
    elements.load<Access::packed>(p.arguments.operand(operand), offset(operand, at), Index(1));
    return elements;
  };
  const auto for_each_held = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      if (first + i * spacing < length) visit(i, first + i * spacing);
    }
  };
  const auto for_each_overflowing = [&](auto visit) {
#pragma unroll 2
    for (Index at = first + kPacks * spacing; kOverflows && at < length; at += spacing) {
      Reals x;
      x.widen(load(kInput, at));
      visit(x, at);
    }
  };

  Elements loaded[kPacks];
  Reals held[kPacks];
  Real largest = lowest<Real>();
  for_each_held([&](int i, Index at) { loaded[i] = load(kInput, at); });
  for_each_held([&](int i, Index) {
    held[i].widen(loaded[i]);
    largest = held[i].largest(largest);
  });
  for_each_overflowing([&](Reals& x, Index) { largest = x.largest(largest); });
  largest = Row::combine(largest, [](Real a, Real b) { return fmax(a, b); });

  Real sum = 0;
  for_each_held([&](int i, Index) { sum += held[i].exponentiate(largest); });
  for_each_overflowing([&](Reals& x, Index) { sum += x.exponentiate(largest); });
  sum = Row::combine(sum, [](Real a, Real b) { return a + b; });

  const Real normalizer = kLogarithm ? ScalarOps::log(sum) : 1 / sum;
  const auto store = [&](const Reals& x, Index at) {
    Reals old;
    if constexpr (kAccumulate) old.widen(load(kOutput, at));
    Elements results;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      Real y = kLogarithm ? x.of[lane] - normalizer : x.of[lane] * normalizer;
      y *= p.arguments.scalar<Real>(0);
      if constexpr (kAccumulate) y += p.arguments.scalar<Real>(1) * old.of[lane];
      results.set(lane, cast<Element>(y));
    }
    results.store<Access::packed>(p.arguments.operand(kOutput), offset(kOutput, at), Index(1));
  };
  for_each_held([&](int i, Index at) { store(held[i], at); });
  for_each_overflowing([&](Reals& x, Index at) {
    x.exponentiate(largest);
    store(x, at);
  });
}
