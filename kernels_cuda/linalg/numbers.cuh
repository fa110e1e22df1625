// Real and complex numbers under one set of names.
#include "access/parameters.cuh"

using Number = ${number};
using Real = ${real};
using Pair = Complex<Real>;
constexpr bool kIsComplex = !kSame<Number, Real>;
constexpr int kFractionBits = sizeof(Real) == 4 ? 23 : 52;
constexpr int kExponentBias = sizeof(Real) == 4 ? 127 : 1023;
constexpr Real kEpsilon = Real(1) / (uint64(1) << kFractionBits);

template <class T = Number>
__forceinline__ T number(Real real, Real imag = 0) {
  if constexpr (kSame<T, Real>) {
    return real;
  } else {
    return {real, imag};
  }
}

__forceinline__ Real real_of(Real x) { return x; }
__forceinline__ Real real_of(Pair x) { return x.real; }
__forceinline__ Real imag_of(Real) { return 0; }
__forceinline__ Real imag_of(Pair x) { return x.imag; }
__forceinline__ Real conjugate(Real x) { return x; }
__forceinline__ Pair conjugate(Pair x) { return {x.real, -x.imag}; }
__forceinline__ Real length_of(Real x) { return fabs(x); }
__forceinline__ Real length_of(Pair x) { return hypot(x.real, x.imag); }
// What LAPACK compares to choose a pivot.
__forceinline__ Real size_of(Real x) { return fabs(x); }
__forceinline__ Real size_of(Pair x) { return fabs(x.real) + fabs(x.imag); }

__forceinline__ Pair operator+(Pair a, Pair b) { return {a.real + b.real, a.imag + b.imag}; }
__forceinline__ Pair operator-(Pair a, Pair b) { return {a.real - b.real, a.imag - b.imag}; }
__forceinline__ Pair operator*(Pair a, Real b) { return {a.real * b, a.imag * b}; }
__forceinline__ Pair operator/(Pair a, Real b) { return {a.real / b, a.imag / b}; }
__forceinline__ Pair operator*(Pair a, Pair b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
// By Smith's method, which squares nothing.
__forceinline__ Pair operator/(Pair a, Pair b) {
  if (fabs(b.imag) > fabs(b.real)) {
    a = {a.imag, -a.real};
    b = {b.imag, -b.real};
  }
  const Real slope = b.imag / b.real;
  return Pair{a.real + a.imag * slope, a.imag - a.real * slope} / (b.real + b.imag * slope);
}

__forceinline__ Real square_of(Number x) { return real_of(x * conjugate(x)); }

// Of the larger part. It is kExponentBias + 1 unless both are finite.
__forceinline__ int exponent_of(Number x) {
  const auto bits = max(to_bits(fabs(real_of(x))), to_bits(fabs(imag_of(x))));
  return int(bits >> kFractionBits & (2 * kExponentBias + 1)) - kExponentBias;
}

// x * 2^n in two steps, so that the result may overflow or underflow.
__forceinline__ Number scaled(Number x, int n) {
  const auto power = [](int exponent) {
    return from_bits<Real>(Unsigned<Real>(exponent + kExponentBias) << kFractionBits);
  };
  n = max(2 - 2 * kExponentBias, min(n, 2 * kExponentBias));
  return x * power(n >> 1) * power(n - (n >> 1));
}

// From the lane whose number differs by the bits of `mask`. `lanes` marks those that take part.
__forceinline__ Real shuffle(unsigned lanes, Real x, int mask) {
  return __shfl_xor_sync(lanes, x, mask);
}
__forceinline__ Pair shuffle(unsigned lanes, Pair x, int mask) {
  return {shuffle(lanes, x.real, mask), shuffle(lanes, x.imag, mask)};
}

// The mask of this thread's aligned group of kLanes.
template <int kLanes>
__forceinline__ unsigned group_lanes() {
  return ~0u >> (32 - kLanes) << (threadIdx.x % 32 / kLanes * kLanes);
}

// All of the group get the same sum.
template <int kLanes, class T>
__forceinline__ T group_sum(T x) {
#pragma unroll
  for (int mask = kLanes / 2; mask > 0; mask /= 2) x = x + shuffle(group_lanes<kLanes>(), x, mask);
  return x;
}
