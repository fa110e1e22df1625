// Singular values by Hestenes's method, since the libraries take only tiny matrices in batches. A
// block rotates pairs of one matrix's columns until all are orthogonal. Their lengths are then the
// values, and the rotations make V. No matrix is wide.
#include "linalg/block.cuh"

constexpr int kMostColumns = ${most_columns};
constexpr bool kHasVectors = ${has_vectors};
constexpr int kMostSweeps = 60;
// A column of a smaller square, in a matrix whose largest element is near 1, counts as 0.
constexpr Real kNegligible = kEpsilon * kEpsilon * kEpsilon * kEpsilon;
// The directions are the columns at length 1, or 0, in the order of the values.
enum { kMatrices, kValues, kRotations, kDirections, kAdjointOfV };

// In Rutishauser's form, in which a small angle does not lengthen the columns.
__forceinline__ void rotate(Number* x, Number* y, Index length, Number sine, Real versine) {
  for (Index i = threadIdx.x % kGroup; i < length; i += kGroup) {
    const Number a = x[i];
    const Number b = y[i];
    x[i] = a - (conjugate(sine) * b + a * versine);
    y[i] = b + (sine * a - b * versine);
  }
}

// Gives whether they were not yet orthogonal.
__forceinline__ bool orthogonalize(Number* a, Number* v, Index m, Index n, Index x, Index y) {
  Pair squares{0, 0};
  Number overlap = number(0);
  for (Index i = threadIdx.x % kGroup; i < m; i += kGroup) {
    squares = squares + Pair{square_of(a[x * m + i]), square_of(a[y * m + i])};
    overlap = overlap + conjugate(a[x * m + i]) * a[y * m + i];
  }
  squares = group_sum<kGroup>(squares);
  overlap = group_sum<kGroup>(overlap);
  const Real size = length_of(overlap);
  if (squares.real < kNegligible || squares.imag < kNegligible ||
      size <= kEpsilon * sqrt(max(m, Index(4)) * squares.real) * sqrt(squares.imag)) {
    return false;
  }
  const Real gap = squares.imag - squares.real;
  const Real tangent = copysign(2 * size / (fabs(gap) + hypot(gap, 2 * size)), gap);
  const Real secant = sqrt(1 + tangent * tangent);
  const Number sine = overlap / size * (tangent / secant);
  const Real versine = tangent * tangent / (secant * (1 + secant));
  rotate(a + x * m, a + y * m, m, sine, versine);
  if constexpr (kHasVectors) rotate(v + x * n, v + y * n, n, sine, versine);
  return true;
}

extern "C" __global__ void __launch_bounds__(kThreads) nk_jacobi(const Parameters p) {
  __shared__ int exponent;
  __shared__ Real squares[kMostColumns];
  const Index m = p.rows;
  const Index n = p.columns;
  const Index matrix = blockIdx.x;
  const Index group = threadIdx.x / kGroup;
  const Index lane = threadIdx.x % kGroup;
  const auto start = [&](int operand, Index size) {
    return static_cast<Number*>(p.arguments.operand(operand)) + matrix * size;
  };
  Number* a = start(kMatrices, m * n);
  Number* v = kHasVectors ? start(kRotations, n * n) : nullptr;

  // The scale keeps the squares in range.
  int largest = -kExponentBias;
  if (threadIdx.x == 0) exponent = largest;
  __syncthreads();
  for (Index i = threadIdx.x; i < m * n; i += kThreads) largest = max(largest, exponent_of(a[i]));
  atomicMax(&exponent, largest);
  __syncthreads();
  for (Index i = threadIdx.x; i < m * n; i += kThreads) a[i] = scaled(a[i], -exponent);
  for (Index i = threadIdx.x; kHasVectors && i < n * n; i += kThreads) {
    v[i] = number(i % (n + 1) == 0);
  }

  // A round robin, in which column `rounds` stays put, if there is one.
  const Index rounds = (n - 1) | 1;
  bool has_moved = true;
  for (int sweep = 0; __syncthreads_or(has_moved); ++sweep) {
    if (sweep == kMostSweeps) {
      if (threadIdx.x == 0) p.arguments.state->report(Fault::no_convergence, matrix, p.matrices);
      break;
    }
    has_moved = false;
    for (Index round = 0; round < rounds; ++round) {
      for (Index pair = group; 2 * pair < rounds; pair += kGroups) {
        const Index x = pair == 0 ? rounds : (round + pair) % rounds;
        if (x < n) has_moved |= orthogonalize(a, v, m, n, x, (round + rounds - pair) % rounds);
      }
      __syncthreads();
    }
  }

  for (Index j = group; j < n; j += kGroups) {
    Real sum = 0;
    for (Index i = lane; i < m; i += kGroup) sum += square_of(a[j * m + i]);
    sum = group_sum<kGroup>(sum);
    if (lane == 0) squares[j] = sum;
  }
  __syncthreads();
  for (Index j = group; j < n; j += kGroups) {
    Index rank = 0;
    for (Index i = 0; i < n; ++i) rank += i < j ? squares[i] >= squares[j] : squares[i] > squares[j];
    const Real length = sqrt(squares[j]);
    Real* values = static_cast<Real*>(p.arguments.operand(kValues)) + matrix * n;
    if (lane == 0) values[rank] = real_of(scaled(number(length), exponent));
    if constexpr (kHasVectors) {
      for (Index i = lane; i < m; i += kGroup) {
        start(kDirections, m * n)[rank * m + i] =
            squares[j] < kNegligible ? number(0) : a[j * m + i] / length;
      }
      for (Index i = lane; i < n; i += kGroup) {
        start(kAdjointOfV, n * n)[i * n + rank] = conjugate(v[j * n + i]);
      }
    }
  }
}
