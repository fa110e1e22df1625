// What the kernels share that multiply two matrices and run a program on the sums. See
// TailedProduct in csrc/backends/cuda/plan/products/tail.h.
#include "access/operands.cuh"
#include "library/early_start.cuh"
#include "scalar/scalar_ops.cuh"

using Element = ${element};
using Real = ${real};
using Weight = ${weight};
using Zero = ${zero};
// An int8 b stands for (level - zero) * scale, which vary along k or along n.
constexpr bool kQuantized = kSame<Weight, int8>;
constexpr bool kPerDepth = ${per_depth};
// Whether b's neighbours in memory are neighbours along k.
constexpr bool kAlongDepth = ${along_depth};
constexpr bool kPackedA = ${packed_a};
constexpr bool kPackedB = ${packed_b};
// Whether neighbouring scales along k, and zeros, can be loaded at once.
constexpr bool kPackedParameters = ${packed_parameters};

// The tail's outputs and inputs come first among the operands.
enum { kSums = ${tail_outputs}, kA = kOperands - (kQuantized ? 4 : 2), kB, kScale, kZero };

struct Product {
  Arguments arguments;
  // A block sums one chunk of k.
  Index m, n, k, chunk;
  Offsets<kOperands> row_strides;
  Offsets<kOperands> column_strides;

  __forceinline__ Index offset(int operand, Index row, Index column) const {
    return row * row_strides.of[operand] + column * column_strides.of[operand];
  }
  template <class T>
  __forceinline__ const T* address(int operand, Index row, Index column) const {
    return static_cast<const T*>(arguments.operand(operand)) + offset(operand, row, column);
  }
};

// Four neighbours along a row or a column, of which those past `count` are 0. Packed ones all
// exist.
template <class T, bool kPacked, bool kAlongRow>
__forceinline__ Pack<T, 4> load_pack(const Product& p, int operand, Index row, Index column,
                                     Index count) {
  const T* first = p.address<T>(operand, row, column);
  if constexpr (kPacked) return *reinterpret_cast<const Pack<T, 4>*>(first);
  const Index stride = (kAlongRow ? p.column_strides : p.row_strides).of[operand];
  Pack<T, 4> pack;
#pragma unroll
  for (int i = 0; i < 4; ++i) pack.set(i, i < count ? first[i * stride] : T{});
  return pack;
}

${tail}

// The tail of one sum.
struct Tail {
  Inputs<1> in;

  static __forceinline__ void prefetch(const Product& p, Index row, Index column) {
#define PREFETCH_TAIL_INPUT(member, i, T, access) \
  if constexpr (i > kSums && i < kA) prefetch_early(p.address<T>(i, row, column));
    INPUTS(PREFETCH_TAIL_INPUT)
  }

  __forceinline__ void load(const Product& p, Index row, Index column) {
#define LOAD_TAIL_INPUT(member, i, T, access)                                                  \
  if constexpr (i > kSums && i < kA) {                                                         \
    in.member.template load<Access::strided>(p.arguments.operand(i), p.offset(i, row, column), \
                                             Index(0));                                        \
  }
    INPUTS(LOAD_TAIL_INPUT)
  }

  // The sums of each chunk after the first go to a further row-major matrix.
  __forceinline__ void run(const Product& p, Index split, Index row, Index column, Real sum) {
    in.x0.set(0, sum);
    Outputs<1> out;
    tail(in, out, 0, 0, p.arguments);
#define STORE_TAIL_OUTPUT(member, i, T, access)    \
  out.member.template store<Access::strided>(      \
      p.arguments.operand(i), split * p.m * p.n + p.offset(i, row, column), Index(0));
    OUTPUTS(STORE_TAIL_OUTPUT)
  }
};
