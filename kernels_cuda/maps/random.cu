// output = program(inputs, random words). Where the layout allows, a thread takes all the elements
// that draw from a Philox block, so that it is computed once.
#include "library/early_start.cuh"
#include "access/operands.cuh"
#include "maps/philox.cuh"
#include "scalar/scalar_ops.cuh"

// Which of a thread's elements share a block: a pack's lanes, or one lane of several packs.
enum class Sharing { none, lanes, packs };

constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kLanes = ${lanes};
constexpr int kPerBlock = ${per_block};
constexpr int kWords = 4 / kPerBlock;
// An element's position in the stream is located as one more operand.
constexpr int kPosition = kOperands;
using Place = Offsets<kOperands + 1>;

struct Parameters {
  Arguments arguments;
  Place pack_strides;
  Index count;
  Axes<kRank, kOperands + 1> axes;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// X(member, word) for each of an element's words.
#define WORDS(X) ${words}
#define DECLARE_WORD(member, i) Pack<uint32, kWidth> member;
#define SET_WORD(member, i) member.set(lane, block.word(slot * kWords + i));

template <int kWidth>
struct InputsAndWords : Inputs<kWidth> {
  WORDS(DECLARE_WORD)

  __forceinline__ void set_words(int lane, const PhiloxBlock& block, int slot) { WORDS(SET_WORD) }
};

${program}

template <int kWidth, Sharing kSharing>
__forceinline__ void draw(const Parameters& p, Index first) {
  constexpr int kPacks = kSharing == Sharing::packs ? kPerBlock : 1;
  const Place& lane_strides = p.axes.last_strides();
  InputsAndWords<kWidth> in[kPacks];
  Place places[kPacks] = {p.axes.locate(first)};
#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
#pragma unroll
    for (int i = 0; i < kOperands; ++i) {
      places[pack].of[i] = places[0].of[i] + pack * p.pack_strides.of[i];
    }
    in[pack].load(p.arguments, places[pack], lane_strides);
  }

  PhiloxBlock block;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    const Unsigned<Index> position = places[0].of[kPosition] + lane * lane_strides.of[kPosition];
    if (kSharing != Sharing::lanes || lane % kPerBlock == 0) {
      block = philox(p.arguments, position / kPerBlock);
    }
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const int slot = kSharing == Sharing::packs   ? pack
                       : kSharing == Sharing::lanes ? lane % kPerBlock
                                                    : position % kPerBlock;
      in[pack].set_words(lane, block, slot);
    }
  }

#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
    Outputs<kWidth> out;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      program(in[pack], out, lane, first + lane, p.arguments);
    }
    out.store(p.arguments, places[pack], lane_strides);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_random(const Parameters p) {
  wait_for_earlier_kernels();
  const Index packed = p.count & -kLanes;
  const Index thread = threadIdx.x;
  const Index first = (Index(blockIdx.x) * kThreads + thread) * kLanes;
  if (first < packed) draw<kLanes, Sharing::${sharing}>(p, first);
  // Only a single axis may end in part of a pack.
  if constexpr (kRank == 1 && kLanes > 1) {
    if (blockIdx.x == 0 && packed + thread < p.count) draw<1, Sharing::none>(p, packed + thread);
  }
}
