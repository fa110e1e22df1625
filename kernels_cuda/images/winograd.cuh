// What the input and output transforms share. A thread takes one channel of one square tile of a
// tensor, and its value in each of 36 planes. Neighbouring threads are neighbours in the planes.
#include "access/pack.cuh"
#include "access/parameters.cuh"

constexpr int kThreads = ${threads};
constexpr int kSide = ${side};
// From a tile's column kFirstPacked on, kLanes columns are aligned, and all inside or all outside.
constexpr int kLanes = ${lanes};
constexpr int kFirstPacked = ${first_packed};

template <int kCount>
struct Line {
  float at[kCount];
};

// An input transform multiplies a line by this side's matrix, from
// csrc/backends/gpu/winograd_matrices.h, and an output transform by its transpose.
template <int kTo, int kFrom>
__forceinline__ Line<kTo> transform(const Line<kFrom>& line) {
  constexpr double kMatrix[6][kSide] = {${matrix}};
  Line<kTo> result;
#pragma unroll
  for (int i = 0; i < kTo; ++i) {
    bool is_first = true;
#pragma unroll
    for (int j = 0; j < kFrom; ++j) {
      const float factor = kTo == 6 ? kMatrix[i][j] : kMatrix[j][i];
      if (factor == 0) continue;
      result.at[i] = is_first ? factor * line.at[j] : fmaf(factor, line.at[j], result.at[i]);
      is_first = false;
    }
  }
  return result;
}

enum { kTensor, kPlanes, kBias };

struct Tile {
  Index channel;
  Index row;
  Index column;
  // Of its image and channel in the tensor.
  Index offset;
  // False in the planes' padding, and past their end.
  bool exists;
};

struct Parameters {
  Arguments arguments;
  Index area;
  Index first_tile, tile_count;
  Index channels, rows, columns;
  Index channel_stride, row_stride, column_stride, bias_stride;
  // Where the first tile of each image starts.
  Index top, left;
  // From an offset in a plane to its tile and its channel.
  Axes<3, 2> places;
  // From a tile to its image's offset, its row and its column.
  Axes<3, 3> tiles;

  __forceinline__ float* operand(int which) const {
    return static_cast<float*>(arguments.operand(which));
  }
  __forceinline__ Index thread() const { return Index(blockIdx.x) * kThreads + threadIdx.x; }
  __forceinline__ Tile own_tile() const {
    const auto [tile, channel] = places.locate(thread()).of;
    const auto [image, row, column] = tiles.locate(first_tile + tile).of;
    return {channel,      top + row,
            left + column, image + channel * channel_stride,
            thread() < area && tile < tile_count && channel < channels};
  }
  __forceinline__ bool holds(const Tile& tile, int i, int j) const {
    return tile.exists && Unsigned<Index>(tile.row + i) < Unsigned<Index>(rows) &&
           Unsigned<Index>(tile.column + j) < Unsigned<Index>(columns);
  }
  __forceinline__ float& in_tensor(const Tile& tile, int i, int j) const {
    const Index across = kLanes > 1 ? 1 : column_stride;
    return operand(kTensor)[tile.offset + (tile.row + i) * row_stride + (tile.column + j) * across];
  }
  __forceinline__ float& in_plane(int i, int j) const {
    return operand(kPlanes)[(6 * i + j) * area + thread()];
  }
};
static_assert(sizeof(Parameters) == kParameterBytes);

using Columns = Pack<float, kLanes>;
