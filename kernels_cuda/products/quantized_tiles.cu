// A product with int8 weights. A block sums one chunk of k for one tile, and dequantizes each slice
// of b on its way to shared memory.
#include "library/warp_products.cuh"
#include "products/tail.cuh"

constexpr int kThreads = 256;
constexpr int kRows = ${rows};
constexpr int kColumns = 64;
constexpr int kDepth = ${depth};
// What the slices hold: 16-bit floats for the tensor cores, or else Real.
using Shared = ${shared};
constexpr bool kTensorCores = kIsNarrowFloat<Shared>;

struct Parameters {
  Product product;
  Index down, across;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// Each line is padded, so that neighbouring ones start in different banks.
constexpr int kLine = kDepth + 16 / sizeof(Shared);
union alignas(16) Memory {
  struct {
    Shared a[kRows][kLine];
    Shared b[kColumns][kLine];
  } slices;
  Real sums[kRows][kColumns + 2];
};

${dequantize}

__forceinline__ Shared weight_of(const Product& p, int8 level, Real scale, Zero zero) {
  struct {
    Pack<int8, 1> x0;
    Pack<Real, 1> x1;
    Pack<Zero, 1> x2;
  } in;
  struct {
    Pack<Shared, 1> x0;
  } out;
  in.x0.set(0, level);
  in.x1.set(0, scale);
  in.x2.set(0, zero);
  dequantize(in, out, 0, 0, p.arguments);
  return out.x0.get(0);
}

// A thread's quads of one slice, between the device's memory and the block's.
struct Fetched {
  static constexpr int kQuadsOfA = kRows * kDepth / 4 / kThreads;
  static constexpr int kQuadsOfB = kColumns * kDepth / 4 / kThreads;

  // Where each quad starts in the slice. Those of b share their columns.
  static __forceinline__ int a_row(int quad) {
    return (quad * kThreads + threadIdx.x) / (kDepth / 4);
  }
  static __forceinline__ int a_k() { return threadIdx.x % (kDepth / 4) * 4; }
  static __forceinline__ int b_column() {
    return kAlongDepth ? threadIdx.x / 4 : threadIdx.x % 16 * 4;
  }
  static __forceinline__ int b_k(int quad) {
    return kAlongDepth ? 4 * (4 * quad + threadIdx.x % 4) : 16 * quad + threadIdx.x / 16;
  }

  const Product& p;
  Index row, column, end_k;
  Pack<Element, 4> a[kQuadsOfA];
  Pack<int8, 4> levels[kQuadsOfB];
  Pack<Real, 4> scale;
  Pack<Zero, 4> zero;

  // How many of a quad of b, from this place, exist.
  __forceinline__ Index b_count(Index k, Index j) const {
    return k >= end_k || j >= p.n ? 0 : kAlongDepth ? end_k - k : p.n - j;
  }

  __forceinline__ void load_parameters(Index k) {
    const Index j = column + b_column();
    const Index count = kAlongDepth && !kPerDepth ? min(b_count(k, j), Index(1)) : b_count(k, j);
    scale = load_pack<Real, false, !kAlongDepth>(p, kScale, k, j, count);
    zero = load_pack<Zero, false, !kAlongDepth>(p, kZero, k, j, count);
  }

  __forceinline__ void load(Index first_k) {
#pragma unroll
    for (int quad = 0; quad < kQuadsOfA; ++quad) {
      const Index i = row + a_row(quad), k = first_k + a_k();
      a[quad] = {};
      if (i < p.m && k < end_k)
        a[quad] = load_pack<Element, kPackedA, true>(p, kA, i, k, end_k - k);
    }
#pragma unroll
    for (int quad = 0; quad < kQuadsOfB; ++quad) {
      const Index k = first_k + b_k(quad), j = column + b_column(), count = b_count(k, j);
      levels[quad] = {};
      if (count > 0) levels[quad] = load_pack<int8, kPackedB, !kAlongDepth>(p, kB, k, j, count);
    }
  }

  __forceinline__ void share(Memory& memory, Index first_k) {
    using Four = Pack<Shared, 4>;
#pragma unroll
    for (int quad = 0; quad < kQuadsOfA; ++quad) {
      Four values;
#pragma unroll
      for (int i = 0; i < 4; ++i) values.set(i, cast<Shared>(a[quad].get(i)));
      *reinterpret_cast<Four*>(&memory.slices.a[a_row(quad)][a_k()]) = values;
    }
#pragma unroll
    for (int quad = 0; quad < kQuadsOfB; ++quad) {
      const Index k = first_k + b_k(quad);
      if constexpr (kPerDepth) load_parameters(k);
      Four weights;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int own = kAlongDepth && !kPerDepth ? 0 : i;
        const Shared weight = weight_of(p, levels[quad].get(i), scale.get(own), zero.get(own));
        weights.set(i, k + (kAlongDepth && !kPackedB ? i : 0) < end_k ? weight : Shared{});
        if constexpr (!kAlongDepth) memory.slices.b[b_column() + i][b_k(quad)] = weights.get(i);
      }
      if constexpr (kAlongDepth)
        *reinterpret_cast<Four*>(&memory.slices.b[b_column()][b_k(quad)]) = weights;
    }
  }
};

// Each thread sums every sixteenth row and column.
struct PlainSums {
  Real sums[kRows / 16][kColumns / 16] = {};

  __forceinline__ void add_slice(const Memory& memory) {
    using Four = Pack<Shared, 4>;
#pragma unroll
    for (int k = 0; k < kDepth; k += 4) {
      Four b[kColumns / 16];
#pragma unroll
      for (int j = 0; j < kColumns / 16; ++j)
        b[j] = *reinterpret_cast<const Four*>(&memory.slices.b[column(j)][k]);
#pragma unroll
      for (int i = 0; i < kRows / 16; ++i) {
        const Four a = *reinterpret_cast<const Four*>(&memory.slices.a[row(i)][k]);
#pragma unroll
        for (int step = 0; step < 4; ++step) {
#pragma unroll
          for (int j = 0; j < kColumns / 16; ++j) {
            sums[i][j] = fma(cast<Real>(a.get(step)), cast<Real>(b[j].get(step)), sums[i][j]);
          }
        }
      }
    }
  }

  __forceinline__ void share(Memory& memory) const {
#pragma unroll
    for (int i = 0; i < kRows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns / 16; ++j) memory.sums[row(i)][column(j)] = sums[i][j];
    }
  }

  static __forceinline__ int row(int i) { return 16 * i + threadIdx.x % 2 + threadIdx.x / 32 * 2; }
  static __forceinline__ int column(int j) { return 16 * j + threadIdx.x / 2 % 16; }
};

// Each warp sums half of the rows for 16 columns, in fragments of 16 by 8.
struct TensorSums {
  float32 sums[kRows / 32][2][4] = {};

  __forceinline__ void add_slice(const Memory& memory) {
    const auto pair = [](const Shared& first) { return reinterpret_cast<const uint32&>(first); };
#pragma unroll
    for (int step = 0; step < kDepth; step += 16) {
      const int k = step + threadIdx.x % 4 * 2;
#pragma unroll
      for (int i = 0; i < kRows / 32; ++i) {
        Fragment a;
#pragma unroll
        for (int x = 0; x < 4; ++x) {
          a.pairs[x] = pair(memory.slices.a[row(i) + x % 2 * 8][k + x / 2 * 8]);
        }
#pragma unroll
        for (int j = 0; j < 2; ++j) {
          const Shared* b = &memory.slices.b[first_column(j) + threadIdx.x % 32 / 4][k];
          add_product(sums[i][j], a, {pair(b[0]), pair(b[8])}, 0);
        }
      }
    }
  }

  __forceinline__ void share(Memory& memory) const {
#pragma unroll
    for (int i = 0; i < kRows / 32; ++i) {
#pragma unroll
      for (int x = 0; x < 8; ++x) {
        memory.sums[row(i) + x % 4 / 2 * 8][first_column(x / 4) + threadIdx.x % 4 * 2 + x % 2] =
            sums[i][x / 4][x % 4];
      }
    }
  }

  static __forceinline__ int row(int i) {
    return threadIdx.x / 128 * (kRows / 2) + 16 * i + threadIdx.x % 32 / 4;
  }
  static __forceinline__ int first_column(int j) { return threadIdx.x / 32 % 4 * 16 + 8 * j; }
};

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    nk_quantized_tiles(const Parameters parameters) {
  wait_for_earlier_kernels();
  __shared__ Memory memory;
  const Product& p = parameters.product;
  const Index block = blockIdx.x;
  const Index row = block % parameters.down * kRows;
  const Index column = block / parameters.down % parameters.across * kColumns;
  const Index split = block / parameters.down / parameters.across;
  const Index first_k = split * p.chunk;
  const Index end_k = first_k + min(p.chunk, p.k - first_k);

  Fetched fetched{p, row, column, end_k};
  if constexpr (!kPerDepth) fetched.load_parameters(first_k);
  fetched.load(first_k);
  Choose<kTensorCores, TensorSums, PlainSums> sums;
  for (Index k = first_k; k < end_k; k += kDepth) {
    fetched.share(memory, k);
    __syncthreads();
    // The next slice travels while this one is multiplied.
    fetched.load(k + kDepth);
    sums.add_slice(memory);
    __syncthreads();
  }

  sums.share(memory);
  __syncthreads();
  const int j = threadIdx.x % kColumns;
  if (column + j >= p.n) return;
#pragma unroll 2
  for (int i = threadIdx.x / kColumns; i < kRows && row + i < p.m; i += kThreads / kColumns) {
    Tail tail;
    tail.load(p, row + i, column + j);
    tail.run(p, split, row + i, column + j, memory.sums[i][j]);
  }
}
