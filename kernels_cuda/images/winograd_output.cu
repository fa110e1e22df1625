// Winograd's output transform, from planes to a tensor's tiles, followed by the epilogue.
#include "scalar/scalar_ops.cuh"
#include "images/winograd.cuh"

enum class Activation { none, relu, sigmoid };
enum class Beta { zero, scalar, one };

constexpr bool kHasBias = kOperands > kBias;
constexpr Activation kActivation = Activation(${activation});
constexpr Beta kBeta = Beta(${beta});
// Whether the tiles pass through shared memory, so that neighbouring threads store neighbours.
constexpr bool kIsStaged = ${staged};
constexpr int kArea = kSide * kSide;

// activation(transformed + bias), row by row.
__forceinline__ Line<kArea> transform_tile(const Parameters& p, const Tile& tile) {
  const float bias = kHasBias ? p.operand(kBias)[tile.channel * p.bias_stride] : 0;
  Line<6> halfway[kSide];
#pragma unroll
  for (int j = 0; j < 6; ++j) {
    Line<6> planes;
#pragma unroll
    for (int i = 0; i < 6; ++i) planes.at[i] = p.in_plane(i, j);
    const Line<kSide> column = transform<kSide>(planes);
#pragma unroll
    for (int i = 0; i < kSide; ++i) halfway[i].at[j] = column.at[i];
  }
  Line<kArea> values;
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    const Line<kSide> row = transform<kSide>(halfway[i]);
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
      float value = kHasBias ? row.at[j] + bias : row.at[j];
      if (kActivation == Activation::relu) value = ScalarOps::maximum(value, 0.0f);
      if (kActivation == Activation::sigmoid) value = ScalarOps::sigmoid(value);
      values.at[i * kSide + j] = value;
    }
  }
  return values;
}

__forceinline__ float blend(const Parameters& p, float value, const float& old) {
  if (kBeta == Beta::zero) return value;
  return value + (kBeta == Beta::one ? old : p.arguments.scalar<float>(1) * old);
}

__forceinline__ void store_directly(const Parameters& p, const Tile& tile,
                                    const Line<kArea>& values) {
#pragma unroll
  for (int place = 0; place < kArea; place += kLanes) {
    if (!p.holds(tile, place / kSide, place % kSide)) continue;
    float* first = &p.in_tensor(tile, place / kSide, place % kSide);
    Columns columns;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      columns.set(lane, blend(p, values.at[place + lane], first[lane]));
    }
    *reinterpret_cast<Columns*>(first) = columns;
  }
}

__forceinline__ void store_staged(const Parameters& p, const Tile& tile,
                                  const Line<kArea>& values) {
  // An odd length keeps the threads on different banks.
  __shared__ float staged[kThreads][kArea | 1];
  __shared__ float* corners[kThreads];
  // A bit for each place that lies in the tensor.
  __shared__ unsigned masks[kThreads];
  unsigned mask = 0;
#pragma unroll
  for (int place = 0; place < kArea; ++place) {
    staged[threadIdx.x][place] = values.at[place];
    mask |= unsigned(p.holds(tile, place / kSide, place % kSide)) << place;
  }
  masks[threadIdx.x] = mask;
  if (tile.exists) corners[threadIdx.x] = &p.in_tensor(tile, 0, 0);
  __syncthreads();
#pragma unroll
  for (int round = 0; round < kArea; ++round) {
    const unsigned owner = (round * kThreads + threadIdx.x) / kArea;
    const int place = (round * kThreads + threadIdx.x) % kArea;
    if ((masks[owner] >> place & 1) == 0) continue;
    float& target = corners[owner][place / kSide * p.row_stride + place % kSide * p.column_stride];
    target = blend(p, staged[owner][place], target);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_winograd_output(const Parameters p) {
  const Tile tile = p.own_tile();
  const Line<kArea> values = tile.exists ? transform_tile(p, tile) : Line<kArea>{};
  if constexpr (kIsStaged) {
    store_staged(p, tile, values);
  } else {
    store_directly(p, tile, values);
  }
}
