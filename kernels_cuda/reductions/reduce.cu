// outputs = finish(reduction of element(inputs)).
// Packs and neighbouring threads run along the reduced axes (rows) or along the kept ones (columns).
// A team reduces one pack of results. When there are few results, gridDim.y blocks share each, and
// the last of them to finish merges their partial states in a fixed order.
#include "library/early_start.cuh"
#include "access/operands.cuh"
#include "reductions/reduction_pairs.cuh"
#include "reductions/reductions.cuh"
#include "teams/team.cuh"

using Value = ${value};
using State = reduction::${reduction}<Value>;
constexpr int kThreads = ${threads};
constexpr int kBlocksPerProcessor = ${blocks_per_processor};
constexpr int kKeptRank = ${kept_rank};
constexpr int kReducedRank = ${reduced_rank};
constexpr bool kAlongRows = ${along_rows};
constexpr int kLanes = ${lanes};
constexpr int kUnroll = ${unroll};
// How many values `element` gives, and how many `finish` takes.
constexpr int kTerms = ${terms};
constexpr int kResults = ${results};

constexpr int kKeptLanes = kAlongRows ? 1 : kLanes;
constexpr int kReducedLanes = kAlongRows ? kLanes : 1;
// The last operand is the scratch block for partial states.
constexpr int kArrays = kOperands - 1;
using Reducers = Team<kAlongRows, kThreads>;

struct Parameters {
  Arguments arguments;
  Index kept_count;
  Index reduced_count;
  // A thread starts a new state after this many steps, which keeps its sums short.
  Index steps_per_run;
  Axes<kKeptRank, kArrays> kept;
  Axes<kReducedRank, kArrays> reduced;
};
static_assert(sizeof(Parameters) == kParameterBytes);

${element}
${finish}

template <class T, int kWidth>
struct Values {
  Pack<T, kWidth> x0;
  Pack<T, kWidth> x1;
};

struct States {
  State of[kKeptLanes];

  static __forceinline__ States empty() {
    States states;
#pragma unroll
    for (State& state : states.of) state = State::empty();
    return states;
  }
  __forceinline__ void merge(const States& other) {
#pragma unroll
    for (int lane = 0; lane < kKeptLanes; ++lane) of[lane].merge(other.of[lane]);
  }
  __forceinline__ void merge_team() {
    *this = Reducers::combine(*this, [](States a, const States& b) {
      a.merge(b);
      return a;
    });
  }
};

// Takes kPacks packs, `spacing` apart from `first` on, as far as they lie before `end`. The first
// must.
template <int kWidth, int kPacks, class States>
__forceinline__ void take_packs(States& states, const Parameters& p, const Offsets<kArrays>& origin,
                                Index first, Index spacing, Index end) {
  Inputs<kWidth> in[kPacks];
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (first + i * spacing >= end) continue;
    in[i].load(p.arguments, p.reduced.locate(first + i * spacing, origin),
               kAlongRows ? p.reduced.last_strides() : p.kept.last_strides());
  }
  Values<Value, kWidth> terms[kPacks];
  int packs = 0;
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (first + i * spacing >= end) continue;
    ++packs;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      element(in[i], terms[i], lane, 0, p.arguments);
      auto& state = states.of[kAlongRows ? 0 : lane];
      if constexpr (kResults == 1) {
        state.take(terms[i].x0.get(lane), first + i * spacing + (kAlongRows ? lane : 0));
      } else if constexpr (kTerms == 2) {
        state.merge({terms[i].x0.get(lane), terms[i].x1.get(lane)});
      }
    }
  }
  if constexpr (kResults > kTerms) {
    constexpr int kLanesPerState = kWidth / kKeptLanes;
#pragma unroll
    for (int kept = 0; kept < kKeptLanes; ++kept) {
      const auto for_each = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < kPacks; ++i) {
          if (first + i * spacing >= end) continue;
#pragma unroll
          for (int lane = 0; lane < kLanesPerState; ++lane) visit(terms[i].x0.get(kept + lane));
        }
      };
      states.of[kept].take_batch(for_each, terms[0].x0.get(kept), packs * kLanesPerState);
    }
  }
}

__forceinline__ States reduce_own_share(const Parameters& p, const Offsets<kArrays>& origin) {
  const Index end = p.reduced_count & -kReducedLanes;
  const Index spacing = Reducers::size() * kReducedLanes;
  const Index step = spacing * kUnroll * gridDim.y;
  Index first = spacing * kUnroll * blockIdx.y + Reducers::member() * kReducedLanes;
  States total = States::empty();
#pragma unroll 1
  while (first < end) {
    States run = States::empty();
#pragma unroll 1
    for (Index i = 0; i < p.steps_per_run && first < end; ++i, first += step) {
      take_packs<kLanes, kUnroll>(run, p, origin, first, spacing, end);
    }
    total.merge(run);
  }
  // Only a single axis may end in part of a pack.
  if constexpr (kReducedRank == 1 && kReducedLanes > 1) {
    if (blockIdx.y == 0) {
#pragma unroll 1
      for (Index last = end + Reducers::member(); last < p.reduced_count;
           last += Reducers::size()) {
        take_packs<1, 1>(total, p, origin, last, 0, p.reduced_count);
      }
    }
  }
  return total;
}

// Publishes this block's states. If it is the last to do so, returns true with a share of all.
__forceinline__ bool exchange_partials(States& states, const Arguments& arguments) {
  const int teams = Reducers::teams_per_block();
  States* partials = static_cast<States*>(arguments.operand(kArrays)) +
                     blockIdx.x * gridDim.y * teams + Reducers::number_in_block();
  if (Reducers::member() == 0) {
    partials[blockIdx.y * teams] = states;
    __threadfence();
  }
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    // The last arrival wraps the count back to zero.
    is_last = atomicInc(&arguments.state->arrivals[blockIdx.x], gridDim.y - 1) == gridDim.y - 1;
  }
  if (!__syncthreads_or(is_last)) return false;
  __threadfence();
  states = States::empty();
#pragma unroll 2
  for (int block = Reducers::member(); block < gridDim.y; block += Reducers::size()) {
    states.merge(partials[block * teams]);
  }
  return true;
}

template <class State, class Results>
__forceinline__ void set_results(Results& results, int lane, const State& state) {
  results.x0.set(lane, state.result());
  if constexpr (kResults == 2) results.x1.set(lane, state.second_result());
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    nk_reduce(const Parameters p) {
  // Its blocks may fill the GPU just once, and the next kernel's would then be spread unevenly.
  wait_for_earlier_kernels(/*lets_next_start=*/false);
  const Index position =
      (Index(blockIdx.x) * Reducers::teams_per_block() + Reducers::number_in_block()) * kKeptLanes;
  const bool is_active = position < p.kept_count;
  const Offsets<kArrays> origin = p.kept.locate(is_active ? position : 0);

  States states = is_active ? reduce_own_share(p, origin) : States::empty();
  states.merge_team();
  if (gridDim.y > 1) {
    if (!exchange_partials(states, p.arguments)) return;
    states.merge_team();
  }
  if (!is_active || Reducers::member() != 0) return;

  Values<decltype(states.of[0].result()), kKeptLanes> results;
  Outputs<kKeptLanes> out;
#pragma unroll
  for (int lane = 0; lane < kKeptLanes; ++lane) {
    set_results(results, lane, states.of[lane]);
    finish(results, out, lane, 0, p.arguments);
  }
  out.store(p.arguments, origin, p.kept.last_strides());
}
