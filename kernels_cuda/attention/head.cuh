// The operands of a fused attention kernel, at one head. See FusedAttention, in
// csrc/backends/gpu/attention.h.
#include "access/pack.cuh"
#include "access/parameters.cuh"
#include "scalar/cast.cuh"

using Element = ${element};
using Result = ${result};
using Bias = ${bias};
constexpr int kRank = ${rank};
constexpr bool kHasStatistics = ${has_statistics};
constexpr bool kHasBias = ${has_bias};
constexpr bool kHasKeep = ${has_keep};
constexpr bool kHasVerdicts = ${has_verdicts};
constexpr bool kIsLiteral = ${is_literal};
constexpr bool kIsPartial = ${is_partial};
constexpr int kKeyWidth = ${key_width};
constexpr int kValueWidth = ${value_width};

constexpr int kKeyQuads = (kKeyWidth + 3) / 4;
// Maxima start from here. Beside it, a hidden score has the weight 0 and not NaN.
constexpr float kLowestFinite = -0x1.fffffep127f;
enum { kY, kStatistics, kQ, kK, kV, kBias, kKeep, kVerdicts, kFirstOther };

struct Parameters {
  Arguments arguments;
  Index queries, keys;
  // Query i sees no key past i + diagonal.
  Index diagonal;
  Index parts, part_keys;
  Index section, judged_queries;
  Offsets<kOperands> row_strides;
  Offsets<kOperands> column_strides;
  Axes<kRank, kOperands> heads;
};
static_assert(sizeof(Parameters) == kParameterBytes);

struct alignas(16) Quad {
  float of[4];
};

__forceinline__ float add_dot(float sum, const Quad& a, const Quad& b) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sum = fmaf(a.of[i], b.of[i], sum);
  return sum;
}

// One quad's terms of a thread's scores. Its rows, and its keys, lie so many quads apart.
template <int kRowStep, int kKeyStep, int kRows, int kKeys>
__forceinline__ void add_dots(float (&scores)[kRows][kKeys], const Quad* rows, const Quad* keys) {
  Quad held[kKeys];
#pragma unroll
  for (int j = 0; j < kKeys; ++j) held[j] = keys[j * kKeyStep];
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const Quad row = rows[i * kRowStep];
#pragma unroll
    for (int j = 0; j < kKeys; ++j) scores[i][j] = add_dot(scores[i][j], row, held[j]);
  }
}

__forceinline__ void add_multiple(Quad& sums, float factor, const Quad& quad) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sums.of[i] = fmaf(factor, quad.of[i], sums.of[i]);
}

// A warp reads quads of shared memory twice as fast if lanes 1 or 2 apart read the same ones. So
// bit 1 of a thread's number counts down its tile, and bit 0 across, as do bits 2 and 3.
__forceinline__ int lane_down(int thread) { return (thread >> 1 & 1) | thread >> 4 << 1; }
__forceinline__ int lane_across(int thread) { return (thread & 1) | (thread >> 1 & 6); }

struct Head {
  const Parameters& p;
  Offsets<kOperands> origin;
  Index part;

  // `number` counts the parts of all the heads.
  __forceinline__ Head(const Parameters& p, Index number)
      : p(p), origin(p.heads.locate(number / p.parts)), part(number % p.parts) {}

  __forceinline__ Index first_key() const { return part * p.part_keys; }
  // Past the last key of this part that the query sees.
  __forceinline__ Index end_of_keys(Index query) const {
    return min(min(p.keys, first_key() + p.part_keys), query + p.diagonal + 1);
  }

  template <class T>
  __forceinline__ T& at(int operand, Index row, Index column) const {
    return static_cast<T*>(p.arguments.operand(
        operand))[origin.of[operand] + row * p.row_strides.of[operand] +
                  column * p.column_strides.of[operand]];
  }

  // Four neighbours in a row. Zeros past the row's end, and from row `end` on. The defaults are
  // those of q, k and v.
  template <int kOperand,
            bool kIsPacked = kOperand == kQ ? ${packed_q} : kOperand == kK ? ${packed_k} : ${packed_v}>
  __forceinline__ Quad quad(Index row, Index end, int number) const {
    constexpr int kWidth = kOperand == kQ || kOperand == kK ? kKeyWidth : kValueWidth;
    Quad quad = {};
    if (row >= end || 4 * number >= kWidth) return quad;
    if constexpr (kIsPacked) {
      Pack<Element, 4> pack;
      pack.template load<Access::packed>(&at<Element>(kOperand, row, 0), 4 * number, 1);
#pragma unroll
      for (int i = 0; i < 4; ++i) quad.of[i] = cast<float>(pack.get(i));
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int column = 4 * number + i;
        if (column < kWidth) quad.of[i] = cast<float>(at<Element>(kOperand, row, column));
      }
    }
    return quad;
  }

  __forceinline__ Quad scaled_query(Index query, int number) const {
    Quad scaled = quad<kQ>(query, p.queries, number);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // The padding stays 0 whatever the scale.
      if (4 * number + i < kKeyWidth) scaled.of[i] *= p.arguments.scalar<float>(0);
    }
    return scaled;
  }

  // These three take a query and a key that exist.
  __forceinline__ bool keeps(Index query, Index key) const {
    return !kHasKeep || at<uint8>(kKeep, query, key) != 0;
  }
  __forceinline__ float biased(float score, Index query, Index key) const {
    return kHasBias ? score + cast<float>(at<Bias>(kBias, query, key)) : score;
  }
  __forceinline__ float masked(float score, Index query, Index key) const {
    const float kept = biased(score, query, key);
    return keeps(query, key) ? kept : hidden_score();
  }
  __forceinline__ float hidden_score() const {
    return kIsLiteral ? p.arguments.scalar<float>(1) : lowest<float>();
  }

  // `sum` is of the weighted values, and `total` of the weights.
  __forceinline__ void store(Index query, int column, float sum, float total) const {
    const float value = kIsPartial ? sum : total == 0 && !kIsLiteral ? 0 : sum / total;
    at<Result>(kY, query, column + (kIsPartial ? part * kValueWidth : 0)) = cast<Result>(value);
  }
  __forceinline__ void store_statistics(Index query, float largest, float total) const {
    if constexpr (kHasStatistics) {
      at<float>(kStatistics, query, 2 * part) = largest;
      at<float>(kStatistics, query, 2 * part + 1) =
          kIsPartial ? total : total == 0 ? 0 : logf(total);
    }
  }
};
