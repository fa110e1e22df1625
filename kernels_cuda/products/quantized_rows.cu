// A few rows times int8 weights, as FewQuantizedRows in csrc/backends/gpu/quantized.h shares it out.
#include "access/pack.cuh"
#include "access/parameters.cuh"
#include "library/early_start.cuh"
#include "scalar/cast.cuh"
#include "teams/team.cuh"

using Element = ${element};
using Real = ${real};
using Zero = ${zero};
using Output = ${output};
constexpr int kThreads = ${threads};
constexpr int kRows = ${rows};
constexpr bool kAlongDepth = ${along_depth};
constexpr bool kPerDepth = ${per_depth};
constexpr bool kPackedA = ${packed_a};
constexpr bool kPackedLevels = ${packed_levels};
// Whether it stores alpha * (sum + bias), and not the bare sum.
constexpr bool kFinishes = kScalars > 0;

enum { kOutput, kA, kLevels, kScale, kZero, kBias };
using Members = Team<kAlongDepth, kThreads>;

struct Parameters {
  Arguments arguments;
  Index m, n, k;
  Index down, across, chunk;
  Offsets<kOperands> row_strides;
  Offsets<kOperands> column_strides;
};
static_assert(sizeof(Parameters) == kParameterBytes);

struct Quad {
  Real of[4];
};
struct Sums {
  Quad rows[kRows];
};

// Four neighbours, of which those past `count` are 0. Packed ones all exist.
template <class T, bool kPacked>
__forceinline__ Quad load_quad(const void* base, Index offset, Index stride, Index count) {
  Quad quad;
  if constexpr (kPacked) {
    Pack<T, 4> pack;
    pack.template load<Access::packed>(base, offset, stride);
#pragma unroll
    for (int i = 0; i < 4; ++i) quad.of[i] = cast<Real>(pack.get(i));
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      quad.of[i] = i < count ? cast<Real>(static_cast<const T*>(base)[offset + i * stride]) : 0;
    }
  }
  return quad;
}

__forceinline__ Sums member_sums(const Parameters& p, Index row, Index column, Index first_k,
                                 Index end_k) {
  const Offsets<kOperands>& down = p.row_strides;
  const Offsets<kOperands>& across = p.column_strides;
  Quad scale, zero;
  const auto load_parameters = [&](const Offsets<kOperands>& strides, Index at, Index end) {
    const Index scale_step = strides.of[kScale];
    const Index zero_step = strides.of[kZero];
    scale = load_quad<Real, false>(p.arguments.operand(kScale), at * scale_step, scale_step,
                                   end - at);
    zero = load_quad<Zero, false>(p.arguments.operand(kZero), at * zero_step, zero_step, end - at);
  };
  if constexpr (!kPerDepth) load_parameters(across, column, p.n);

  Sums sums = {};
#pragma unroll 2
  for (Index k = first_k + 4 * Members::member(); k < end_k; k += 4 * Members::size()) {
    if constexpr (kPerDepth) load_parameters(down, k, end_k);
    // A line past the edge repeats the last one. It meets a factor of 0, or is not stored.
    Quad lines[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Index line_k = kAlongDepth ? k : min(k + i, end_k - 1);
      const Index line_column = kAlongDepth ? min(column + i, p.n - 1) : column;
      lines[i] = load_quad<int8, kPackedLevels>(
          p.arguments.operand(kLevels), line_k * down.of[kLevels] + line_column * across.of[kLevels],
          kAlongDepth ? down.of[kLevels] : across.of[kLevels],
          kAlongDepth ? end_k - k : p.n - column);
    }
    Quad factors[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      factors[r] = load_quad<Element, kPackedA>(
          p.arguments.operand(kA), min(row + r, p.m - 1) * down.of[kA] + k * across.of[kA],
          across.of[kA], end_k - k);
    }
#pragma unroll
    for (int step = 0; step < 4; ++step) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const int own = kPerDepth ? step : j;
        const Real level = kAlongDepth ? lines[j].of[step] : lines[step].of[j];
        const Real weight = (level - zero.of[own]) * scale.of[own];
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          sums.rows[r].of[j] = fma(factors[r].of[step], weight, sums.rows[r].of[j]);
        }
      }
    }
  }
  return sums;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_quantized_rows(const Parameters p) {
  wait_for_earlier_kernels();
  const Index block = blockIdx.x;
  const Index row = block % p.down * kRows;
  const Index column =
      4 * (block / p.down % p.across * Members::teams_per_block() + Members::number_in_block());
  const Index split = block / p.down / p.across;
  const Index first_k = split * p.chunk;

  Sums sums = {};
  if (column < p.n) sums = member_sums(p, row, column, first_k, min(first_k + p.chunk, p.k));
  sums = Members::combine(sums, [](Sums a, const Sums& b) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int j = 0; j < 4; ++j) a.rows[r].of[j] += b.rows[r].of[j];
    }
    return a;
  });
  if (Members::member() != 0) return;

#pragma unroll
  for (int r = 0; r < kRows; ++r) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (row + r >= p.m || column + j >= p.n) continue;
      const auto offset = [&](int i) {
        return (row + r) * p.row_strides.of[i] + (column + j) * p.column_strides.of[i];
      };
      Real value = sums.rows[r].of[j];
      if constexpr (kOperands > kBias) {
        value += cast<Real>(static_cast<const Element*>(p.arguments.operand(kBias))[offset(kBias)]);
      }
      if constexpr (kFinishes) value *= p.arguments.scalar<Real>(0);
      static_cast<Output*>(p.arguments.operand(kOutput))[split * p.m * p.n + offset(kOutput)] =
          cast<Output>(value);
    }
  }
}
