// outputs = program(inputs), where some inputs run down the columns while the outputs run along the
// rows. A block passes a square tile of those through shared memory, so that every access to device
// memory is coalesced.
#include "library/early_start.cuh"
#include "access/operands.cuh"
#include "scalar/scalar_ops.cuh"

constexpr int kThreads = ${threads};
constexpr int kRank = ${rank};
constexpr int kTile = ${tile};
constexpr int kLinesAtOnce = kThreads / kTile;
constexpr int kSteps = kTile / kLinesAtOnce;

struct Parameters {
  Arguments arguments;
  Index rows;
  Index columns;
  Offsets<kOperands> row_strides;
  Offsets<kOperands> column_strides;
  // Over the tiles. Two more "offsets" follow the operands': the tile's first row and column.
  Axes<kRank, kOperands + 2> tiles;
};
static_assert(sizeof(Parameters) == kParameterBytes);

${program}

// Indexed by column, then row. The padding spreads a row over the banks.
template <class T, Access kAccess>
using Tile = Pack<T, 1>[kAccess == Access::staged ? kTile : 1][kTile + 1];

extern "C" __global__ void __launch_bounds__(kThreads) nk_tiled_map(const Parameters p) {
  wait_for_earlier_kernels();
  const Offsets<kOperands + 2> corner = p.tiles.locate(blockIdx.x);
  const Index rows = p.rows - corner.of[kOperands];
  const Index columns = p.columns - corner.of[kOperands + 1];
  const int along = threadIdx.x % kTile;
  const int first_line = threadIdx.x / kTile;
  const auto offset = [&](int i, Index row, Index column) {
    return corner.of[i] + row * p.row_strides.of[i] + column * p.column_strides.of[i];
  };
  const auto load = [&](auto& pack, int i, Index row, Index column) {
    pack.template load<Access::strided>(p.arguments.operand(i), offset(i, row, column), Index(0));
  };
  const auto stage = [&](auto& tile, auto blank, int i) {
    decltype(blank) loaded[kSteps] = {};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int column = first_line + step * kLinesAtOnce;
      if (along < rows && column < columns) load(loaded[step], i, along, column);
    }
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      tile[first_line + step * kLinesAtOnce][along] = loaded[step];
    }
  };

#define STAGE(member, i, T, access)                 \
  __shared__ Tile<T, Access::access> member##_tile; \
  if constexpr (Access::access == Access::staged) stage(member##_tile, Pack<T, 1>{}, i);
  INPUTS(STAGE)
  __syncthreads();
  if (along >= columns) return;

#define FETCH(member, i, T, access)                 \
  if constexpr (Access::access == Access::staged) { \
    in[step].member = member##_tile[along][row];    \
  } else {                                          \
    load(in[step].member, i, row, along);           \
  }
  constexpr int kUnroll = 4;
#pragma unroll 1
  for (int first = first_line; first < kTile; first += kUnroll * kLinesAtOnce) {
    Inputs<1> in[kUnroll];
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) {
      const int row = first + step * kLinesAtOnce;
      if (row < rows) {
        INPUTS(FETCH)
      }
    }
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) {
      const int row = first + step * kLinesAtOnce;
      if (row < rows) {
        Offsets<kOperands> offsets;
#pragma unroll
        for (int i = 0; i < kOperands; ++i) offsets.of[i] = offset(i, row, along);
        Outputs<1> out;
        program(in[step], out, 0, 0, p.arguments);
        out.store(p.arguments, offsets, p.column_strides);
      }
    }
  }
}
