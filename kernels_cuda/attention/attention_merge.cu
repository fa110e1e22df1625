// Merges what the parts of the keys gave for each query. A thread computes one element of y.
#include "access/parameters.cuh"
#include "library/early_start.cuh"
#include "scalar/cast.cuh"

using Element = ${element};
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr bool kHasStatistics = ${has_statistics};
constexpr bool kIsLiteral = ${is_literal};

// A row of the last two holds each part's sums, and each part's largest score and sum of weights.
enum { kY, kStatistics, kSums, kMeasures };

struct Parameters {
  Arguments arguments;
  Index count, width, parts;
  Offsets<kOperands> column_strides;
  Axes<kRank, kOperands> rows;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_attention_merge(const Parameters p) {
  const Index position = Index(blockIdx.x) * kThreads + threadIdx.x;
  wait_for_earlier_kernels();
  if (position >= p.count) return;
  const Index column = position % p.width;
  const Offsets<kOperands> row = p.rows.locate(position / p.width);
  const auto floats = [&](int operand) {
    return static_cast<float*>(p.arguments.operand(operand)) + row.of[operand];
  };

  const float* measures = floats(kMeasures);
  float largest = measures[0];
  for (Index part = 1; part < p.parts; ++part) largest = fmaxf(largest, measures[2 * part]);
  float total = 0;
  float sum = 0;
  for (Index part = 0; part < p.parts; ++part) {
    const float shrink = __expf(measures[2 * part] - largest);
    total = fmaf(shrink, measures[2 * part + 1], total);
    sum = fmaf(shrink, floats(kSums)[part * p.width + column], sum);
  }

  static_cast<Element*>(p.arguments.operand(kY))[row.of[kY] + column * p.column_strides.of[kY]] =
      cast<Element>(total == 0 && !kIsLiteral ? 0.0f : sum / total);
  if (kHasStatistics && column == 0) {
    floats(kStatistics)[0] = largest;
    floats(kStatistics)[p.column_strides.of[kStatistics]] = total == 0 ? 0 : logf(total);
  }
}
