// Gaussian elimination with partial pivoting, and Cholesky's method, on small matrices.
// csrc/backends/gpu/small_matrices.h says how threads share them.
#include "linalg/determinant.cuh"

enum class Method { solve, inv, det, slogdet, cholesky };
constexpr Method kMethod = Method::${method};
constexpr int kOrder = ${order};
constexpr int kTeams = ${teams};
constexpr int kRank = ${rank};
constexpr bool kFaults = ${faults};
// The last is the right-hand sides of solve, or the logarithms of slogdet.
enum { kResult, kMatrix, kOther };

struct Parameters {
  Arguments arguments;
  Index matrices;
  Index columns;
  Offsets<3> row_strides;
  Offsets<3> column_strides;
  Axes<1, 1> teams_per_matrix;
  Axes<kRank, 3> batch;
};
static_assert(sizeof(Parameters) == kParameterBytes);

// One team's shared memory. Its length is odd, so that teams meet in different banks.
using Factors = Number[kOrder * kOrder | 1];

// Leaves L below the diagonal and U on and above it, and in `rows` which thread's each row was.
__forceinline__ void eliminate(Number (&row)[kOrder], int lane, Factors& factors, int* rows,
                               Unsigned<Real>* sizes) {
  bool is_placed = false;
#pragma unroll
  for (int k = 0; k < kOrder; ++k) {
    // Compared as bits, NaN wins. So it spreads, and is not taken for a column of zeros.
    sizes[lane] = is_placed ? 0 : (to_bits(size_of(row[k])) << 1 >> 1) + 1;
    __syncthreads();
    int pivot = 0;
    Unsigned<Real> largest = sizes[0];
#pragma unroll
    for (int i = 1; i < kOrder; ++i) {
      if (sizes[i] > largest) largest = sizes[pivot = i];
    }
    if (lane == pivot) {
      is_placed = true;
      rows[k] = lane;
#pragma unroll
      for (int j = 0; j < kOrder; ++j) factors[k * kOrder + j] = row[j];
    }
    __syncthreads();
    if (is_placed || k == kOrder - 1) continue;
    // Unlike a product with the reciprocal, a quotient cancels a repeated row exactly.
    row[k] = row[k] / factors[k * kOrder + k];
#pragma unroll
    for (int j = k + 1; j < kOrder; ++j) row[j] = row[j] - row[k] * factors[k * kOrder + j];
  }
}

// Leaves Cholesky's factor. Gives whether this thread's pivot was 0 or less.
__forceinline__ bool find_root(Number (&row)[kOrder], int lane, Factors& factors) {
  bool has_failed = false;
#pragma unroll
  for (int k = 0; k < kOrder; ++k) {
    if (lane == k) {
      Real square = real_of(row[k]);
#pragma unroll
      for (int j = 0; j < k; ++j) square -= square_of(row[j]);
      has_failed = square <= 0;
      row[k] = number(sqrt(square));
#pragma unroll
      for (int j = 0; j < kOrder; ++j) factors[k * kOrder + j] = j <= k ? row[j] : number(0);
    }
    __syncthreads();
    if (lane <= k) continue;
#pragma unroll
    for (int j = 0; j < k; ++j) row[k] = row[k] - row[j] * conjugate(factors[k * kOrder + j]);
    row[k] = row[k] / real_of(factors[k * kOrder + k]);
  }
  return has_failed;
}

__forceinline__ void substitute(Number (&x)[kOrder], const Factors& factors) {
#pragma unroll
  for (int i = 1; i < kOrder; ++i) {
#pragma unroll
    for (int k = 0; k < i; ++k) x[i] = x[i] - factors[i * kOrder + k] * x[k];
  }
#pragma unroll
  for (int i = kOrder - 1; i >= 0; --i) {
#pragma unroll
    for (int k = kOrder - 1; k > i; --k) x[i] = x[i] - factors[i * kOrder + k] * x[k];
    x[i] = x[i] / factors[i * kOrder + i];
  }
}

extern "C" __global__ void __launch_bounds__(kTeams* kOrder) nk_small(const Parameters p) {
  __shared__ Factors all_factors[kTeams];
  __shared__ Unsigned<Real> all_sizes[kTeams][kOrder];
  __shared__ int all_rows[kTeams][kOrder];
  const int team = threadIdx.x / kOrder;
  const int lane = threadIdx.x % kOrder;
  Factors& factors = all_factors[team];
  const int* rows = all_rows[team];

  // A spare team repeats the last matrix, since it must reach the barriers.
  const Divisor sharers = p.teams_per_matrix.extents[0];
  const Index task = Index(blockIdx.x) * kTeams + team;
  const Index position = sharers.divide(task);
  const Offsets<3> starts = p.batch.locate(min(position, p.matrices - 1));
  const auto element = [&](int operand, Index i, Index j) {
    return static_cast<Number*>(p.arguments.operand(operand)) +
           (starts.of[operand] + i * p.row_strides.of[operand] + j * p.column_strides.of[operand]);
  };

  Number row[kOrder];
#pragma unroll
  for (int j = 0; j < kOrder; ++j) row[j] = *element(kMatrix, lane, j);
  bool has_failed;
  if constexpr (kMethod == Method::cholesky) {
    has_failed = find_root(row, lane, factors);
  } else {
    eliminate(row, lane, factors, all_rows[team], all_sizes[team]);
    has_failed = size_of(factors[lane * kOrder + lane]) == 0;
  }
  if (position >= p.matrices) return;
  if (kFaults && has_failed) {
    const auto kind = kMethod == Method::cholesky ? Fault::not_positive_definite : Fault::singular;
    p.arguments.state->report(kind, position, p.matrices);
  }

  if constexpr (kMethod == Method::cholesky) {
#pragma unroll
    for (int i = 0; i < kOrder; ++i) *element(kResult, i, lane) = factors[i * kOrder + lane];
  } else if constexpr (kMethod == Method::det || kMethod == Method::slogdet) {
    if (lane != 0) return;
    Determinant product{number(1), 0};
    for (int k = 0; k < kOrder; ++k) {
      int swaps = 0;
      for (int i = 0; i < k; ++i) swaps += rows[i] > rows[k];
      const Number pivot = factors[k * kOrder + k];
      has_failed |= size_of(pivot) == 0;
      product.multiply(pivot * Real(swaps % 2 == 0 ? 1 : -1));
    }
    Real* logarithm = static_cast<Real*>(p.arguments.operand(kOther)) + starts.of[kOther];
    product.store(has_failed, element(kResult, 0, 0),
                  kMethod == Method::slogdet ? logarithm : nullptr);
  } else {
    const Index first = (task - position * sharers.value) * kOrder + lane;
#pragma unroll 1
    for (Index j = first; j < p.columns; j += sharers.value * kOrder) {
      Number x[kOrder];
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        x[i] = kMethod == Method::inv ? number(rows[i] == j) : *element(kOther, rows[i], j);
      }
      substitute(x, factors);
#pragma unroll
      for (int i = 0; i < kOrder; ++i) *element(kResult, i, j) = x[i];
      if constexpr (kMethod == Method::inv) break;
      // The compiler would otherwise keep all the factors in registers from one column to the next.
      if constexpr (kOrder > 4) __threadfence_block();
    }
  }
}
