// Maps and reductions along rows. A row stays in the registers of a team from stage to stage, so
// that device memory is read once. Neighbouring threads run along the row, or else across
// interleaved rows.
#include "library/early_start.cuh"
#include "access/pack.cuh"
#include "reductions/reductions.cuh"
#include "reductions/row_parameters.cuh"
#include "teams/team.cuh"

constexpr int kThreads = ${threads};
constexpr int kBlocksPerProcessor = ${blocks_per_processor};
constexpr bool kInterleaved = ${interleaved};
constexpr int kLanes = ${lanes};
constexpr int kPacks = ${packs};

using Row = Team<!kInterleaved, kThreads>;

${programs}

template <class T>
struct PerElement {
  Pack<T, kLanes> packs[kPacks];

  __forceinline__ Pack<T, kLanes>& at(int pack) { return packs[pack]; }
};

// Every member has it, and it serves as any pack.
template <class T>
struct PerRow {
  Pack<T, 1> one;

  __forceinline__ PerRow& at(int) { return *this; }
  __forceinline__ T get(int) const { return one.get(0); }
  __forceinline__ void set(int, T value) { one.set(0, value); }
};

// A thread's part of its row. Packs past the end are computed from zeros, so that the arithmetic
// needs no branches, and are neither folded nor stored.
struct Share {
  const Parameters& p;
  Offsets<kOperands> origin;
  // It is 0 for a team that has no row.
  Index length;
  Index first;
  Index spacing;

  __forceinline__ bool is_inside(int pack) const { return pack * spacing < length - first; }
  template <Access kAccess>
  __forceinline__ Index offset(int operand, int pack) const {
    const Index stride = kAccess == Access::packed ? 1 : p.strides.of[operand];
    return origin.of[operand] + (first + pack * spacing) * stride;
  }

  template <Access kAccess, class T>
  __forceinline__ void load(PerElement<T>& value, int operand, int pack) const {
    value.packs[pack] = {};
    if (!is_inside(pack)) return;
    value.packs[pack].template load<kAccess>(p.arguments.operand(operand),
                                             offset<kAccess>(operand, pack), p.strides.of[operand]);
  }
  template <Access kAccess, class T>
  __forceinline__ void load(PerElement<T>& value, int operand) const {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) load<kAccess>(value, operand, pack);
  }
  template <Access kAccess, class T>
  __forceinline__ void store(const PerElement<T>& value, int operand) const {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      if (!is_inside(pack)) continue;
      value.packs[pack].template store<kAccess>(
          p.arguments.operand(operand), offset<kAccess>(operand, pack), p.strides.of[operand]);
    }
  }

  template <Access, class T>
  __forceinline__ void load(PerRow<T>& value, int operand) const {
    value.one.template load<Access::repeated>(p.arguments.operand(operand), origin.of[operand],
                                              Index(0));
  }
  template <Access, class T>
  __forceinline__ void store(const PerRow<T>& value, int operand) const {
    if (first != 0 || length == 0) return;
    value.one.template store<Access::strided>(p.arguments.operand(operand), origin.of[operand],
                                              Index(0));
  }

  // The whole block must call it.
  template <template <class> class State, class T>
  __forceinline__ PerRow<T> fold(const PerElement<T>& terms) const {
    State<T> own = State<T>::empty();
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      State<T> lanes{terms.packs[pack].get(0)};
#pragma unroll
      for (int lane = 1; lane < kLanes; ++lane) lanes.take(terms.packs[pack].get(lane), 0);
      own.merge(is_inside(pack) ? lanes : State<T>::empty());
    }
    own = Row::combine(own, [](State<T> a, const State<T>& b) {
      a.merge(b);
      return a;
    });
    PerRow<T> total;
    total.set(0, own.result());
    return total;
  }
};

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    nk_rows(const Parameters p) {
  wait_for_earlier_kernels();
  const Index row = Index(blockIdx.x) * Row::teams_per_block() + Row::number_in_block();
  const bool has_row = row < p.row_count;
  const Share share{p, p.rows.locate(has_row ? row : 0), has_row ? p.length : 0,
                    Row::member() * kLanes, Row::size() * kLanes};
  ${stages}
}
