// output = alpha * a @ b + beta * output for integers, which cuBLASLt does not multiply.
// A block computes one square tile, and each thread kShare x kShare elements of it.
#include "access/parameters.cuh"

// Unsigned, so that it wraps.
using Element = Unsigned<${element}>;
constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kTile = ${tile};
constexpr bool kAccumulate = ${accumulate};

constexpr int kSide = 16;
constexpr int kShare = kTile / kSide;
static_assert(kSide * kSide == kThreads);
enum { kOutput, kA, kB };

struct Parameters {
  Arguments arguments;
  Index m, n, k;
  Offsets<kOperands> row_strides;
  Offsets<kOperands> column_strides;
  // Over the tiles. Two more "offsets" follow the operands': the tile's first row and column.
  Axes<kRank, kOperands + 2> tiles;
};
static_assert(sizeof(Parameters) == kParameterBytes);

extern "C" __global__ void __launch_bounds__(kThreads) nk_integer_gemm(const Parameters p) {
  __shared__ Element a[kTile][kSide + 1];
  __shared__ Element b[kSide][kTile];
  const Offsets<kOperands + 2> corner = p.tiles.locate(blockIdx.x);
  const Index rows = p.m - corner.of[kOperands];
  const Index columns = p.n - corner.of[kOperands + 1];
  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;
  const auto at = [&](int i, Index row, Index column) -> Element& {
    const Index offset = corner.of[i] + row * p.row_strides.of[i] + column * p.column_strides.of[i];
    return static_cast<Element*>(p.arguments.operand(i))[offset];
  };

  Element sums[kShare][kShare] = {};
  for (Index depth = 0; depth < p.k; depth += kSide) {
#pragma unroll
    for (int i = 0; i < kShare; ++i) {
      const int row = y + i * kSide;
      const int column = x + i * kSide;
      a[row][x] = row < rows && depth + x < p.k ? at(kA, row, depth + x) : 0;
      b[y][column] = column < columns && depth + y < p.k ? at(kB, depth + y, column) : 0;
    }
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < kSide; ++step) {
#pragma unroll
      for (int i = 0; i < kShare; ++i) {
#pragma unroll
        for (int j = 0; j < kShare; ++j) {
          sums[i][j] += a[y + i * kSide][step] * b[step][x + j * kSide];
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kShare; ++i) {
#pragma unroll
    for (int j = 0; j < kShare; ++j) {
      if (y + i * kSide >= rows || x + j * kSide >= columns) continue;
      Element& output = at(kOutput, y + i * kSide, x + j * kSide);
      const Element kept = kAccumulate ? p.arguments.scalar<Element>(1) * output : 0;
      output = p.arguments.scalar<Element>(0) * sums[i][j] + kept;
    }
  }
}
