// The output's tiles, as split_product and split_repair find and finish them.
#include "access/parameters.cuh"
#include "scalar/scalar_ops.cuh"
#include "products/split_layout.cuh"

enum class Activation { none, relu, sigmoid };

constexpr int kBatchRank = ${batch_rank};
constexpr bool kHasBias = ${has_bias};
constexpr bool kAccumulate = ${accumulate};
constexpr Activation kActivation = Activation::${activation};

// The buffers. For lines and slices, b's follows a's.
enum { kOutput, kA, kB, kBias, kLines = kBias + kHasBias, kSlices = kLines + 2, kDoubts = kSlices + 2 };
constexpr int kArrays = kLines;

struct Parameters {
  Arguments arguments;
  Index m, n, k;
  Index row_tiles, column_tiles, tile_count, steps;
  Offsets<kArrays> row_strides;
  Offsets<kArrays> column_strides;
  // Two more "offsets" follow the arrays': the numbers of a's and b's first tiles of lines.
  Axes<kBatchRank, kArrays + 2> batches;

  template <class T>
  __forceinline__ T* buffer(int which) const {
    return static_cast<T*>(arguments.operand(which));
  }
};
static_assert(sizeof(Parameters) == kParameterBytes);

// Where wgmma leaves sum `i` of a thread. Each warp has 16 rows of the tile.
constexpr int kSums = kTile * kTile / kTileThreads;
__forceinline__ int row_of_sum(int thread, int i) {
  return thread / 32 * 16 + i / 2 % 2 * 8 + thread % 32 / 4;
}
__forceinline__ int column_of_sum(int thread, int i) { return i / 4 * 8 + thread % 4 * 2 + i % 2; }

__forceinline__ bool is_doubted(const Doubts& doubts, int row, int column) {
  const int thread = row / 16 * 32 + row % 8 * 4 + column % 8 / 2;
  return doubts.of_thread[thread] >> (column / 8 * 4 + row / 8 % 2 * 2 + column % 2) & 1;
}

struct Tile {
  // Tiles are numbered down bands of this many, so that those in progress share their operands.
  static constexpr Index kBand = 16;

  const Parameters& p;
  Offsets<kArrays> corner;
  // The numbers of its tiles of lines, in a and in b.
  int64 line_tiles[2];
  // Inside the output.
  int rows, columns;

  __forceinline__ Tile(const Parameters& p, Index number) : p(p) {
    const Index per_matrix = p.row_tiles * p.column_tiles;
    const auto matrix = p.batches.locate(number / per_matrix);
    const Index band_start = number % per_matrix / p.column_tiles / kBand * kBand;
    const Index in_band = number % per_matrix - band_start * p.column_tiles;
    const Index height = min(kBand, p.row_tiles - band_start);
    const Index down = band_start + in_band % height;
    const Index across = in_band / height;
    line_tiles[0] = matrix.of[kArrays] + down;
    line_tiles[1] = matrix.of[kArrays + 1] + across;
    rows = min(p.m - down * kTile, Index(kTile));
    columns = min(p.n - across * kTile, Index(kTile));
#pragma unroll
    for (int i = 0; i < kArrays; ++i) {
      corner.of[i] = matrix.of[i] + (i == kB ? 0 : down * kTile * p.row_strides.of[i]) +
                     (i == kA ? 0 : across * kTile * p.column_strides.of[i]);
    }
  }

  __forceinline__ float32& at(int array, Index row, Index column) const {
    return p.buffer<float32>(array)[corner.of[array] + row * p.row_strides.of[array] +
                                    column * p.column_strides.of[array]];
  }

  // alpha * activation(product + bias) + beta * output. Only a wanted result reads memory.
  __forceinline__ float32 finish(float32 product, int row, int column, bool is_wanted = true) const {
    if constexpr (kHasBias) product += is_wanted ? at(kBias, row, column) : 0;
    if (kActivation == Activation::relu) product = ScalarOps::maximum(product, 0.0f);
    if (kActivation == Activation::sigmoid) product = ScalarOps::sigmoid(product);
    product *= p.arguments.scalar<float32>(0);
    if (kAccumulate) product += p.arguments.scalar<float32>(1) * (is_wanted ? at(kOutput, row, column) : 0);
    return product;
  }
};
