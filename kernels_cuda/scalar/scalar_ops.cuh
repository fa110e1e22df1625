// One function for each row of csrc/core/scalar_ops.def, with NumPy's results.
#include "scalar/cast.cuh"
#include "library/device_state.cuh"

#define TEMPLATE template <class T>
#define INLINE static __forceinline__
// For long functions: a call costs little beside them, and a copy per lane is slow to compile.
#define OUTLINE static __noinline__

// CUDA's own functions, which it documents as within 4 ULP over the whole range.
#define LIBRARY_UNARY(name, function, float32_linkage, float64_linkage) \
  float32_linkage float32 name(float32 x) { return ::function##f(x); }  \
  float64_linkage float64 name(float64 x) { return ::function(x); }
#define LIBRARY_BINARY(name, function)                                       \
  OUTLINE float32 name(float32 x, float32 y) { return ::function##f(x, y); } \
  OUTLINE float64 name(float64 x, float64 y) { return ::function(x, y); }

// Signed overflow is undefined, so integers wrap through their unsigned type.
template <class T>
using Wrapping = Choose<kIsFloat<T>, T, Unsigned<T>>;

struct ScalarOps {
  DeviceState* state;

  LIBRARY_UNARY(sqrt, sqrt, INLINE, INLINE)
  LIBRARY_UNARY(cbrt, cbrt, INLINE, OUTLINE)
  LIBRARY_UNARY(exp, exp, INLINE, INLINE)
  LIBRARY_UNARY(expm1, expm1, INLINE, OUTLINE)
  LIBRARY_UNARY(log, log, INLINE, OUTLINE)
  LIBRARY_UNARY(log1p, log1p, INLINE, OUTLINE)
  LIBRARY_UNARY(log2, log2, INLINE, OUTLINE)
  LIBRARY_UNARY(log10, log10, INLINE, OUTLINE)
  LIBRARY_UNARY(erf, erf, INLINE, OUTLINE)
  LIBRARY_UNARY(sin, sin, OUTLINE, OUTLINE)
  LIBRARY_UNARY(cos, cos, OUTLINE, OUTLINE)
  LIBRARY_UNARY(tan, tan, OUTLINE, OUTLINE)
  LIBRARY_UNARY(asin, asin, INLINE, OUTLINE)
  LIBRARY_UNARY(acos, acos, INLINE, OUTLINE)
  LIBRARY_UNARY(atan, atan, INLINE, OUTLINE)
  LIBRARY_UNARY(sinh, sinh, INLINE, OUTLINE)
  LIBRARY_UNARY(cosh, cosh, INLINE, OUTLINE)
  LIBRARY_UNARY(tanh, tanh, INLINE, OUTLINE)
  LIBRARY_UNARY(asinh, asinh, INLINE, OUTLINE)
  LIBRARY_UNARY(acosh, acosh, INLINE, OUTLINE)
  LIBRARY_UNARY(atanh, atanh, INLINE, OUTLINE)
  LIBRARY_UNARY(floor, floor, INLINE, INLINE)
  LIBRARY_UNARY(ceil, ceil, INLINE, INLINE)
  LIBRARY_UNARY(round, rint, INLINE, INLINE)
  LIBRARY_UNARY(trunc, trunc, INLINE, INLINE)
  LIBRARY_UNARY(abs, fabs, INLINE, INLINE)
  LIBRARY_BINARY(atan2, atan2)
  LIBRARY_BINARY(hypot, hypot)
  // A base of 2, as in exp2, needs no logarithm.
  OUTLINE float32 pow(float32 x, float32 y) { return x == 2 ? ::exp2f(y) : ::powf(x, y); }
  OUTLINE float64 pow(float64 x, float64 y) { return x == 2 ? ::exp2(y) : ::pow(x, y); }

  TEMPLATE INLINE T negative(T x) { return T(-Wrapping<T>(x)); }
  TEMPLATE INLINE T abs(T x) { return is_negative(x) ? negative(x) : x; }
  TEMPLATE INLINE T sign(T x) { return x != x ? x : T((x > 0) - is_negative(x)); }
  TEMPLATE INLINE T square(T x) { return multiply(x, x); }
  TEMPLATE INLINE T reciprocal(T x) {
    if constexpr (kIsFloat<T>) {
      return 1 / x;
    } else {
      return abs(x) == 1 ? x : 0;
    }
  }

  // The exponential is taken of -|x|, so that it cannot overflow.
  TEMPLATE INLINE T sigmoid(T x) {
    const T e = exp(-abs(x));
    return (x < 0 ? e : 1) / (1 + e);
  }
  INLINE float32 gelu(float32 x) { return gate(x, 0.5f + 0.5f * erf(x * 0.70710678f)); }
  OUTLINE float64 gelu(float64 x) { return gate(x, 0.5 * ::erfc(x * -0.70710678118654752)); }
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel.
  TEMPLATE INLINE T gelu_tanh(T x) {
    return gate(x, sigmoid(T(1.5957691216057307) * (x + T(0.044715) * x * x * x)));
  }

  TEMPLATE INLINE bool isnan(T x) { return x != x; }
  TEMPLATE INLINE bool isinf(T x) { return abs(x) == highest<T>(); }
  TEMPLATE INLINE bool isfinite(T x) { return abs(x) < highest<T>(); }
  TEMPLATE INLINE bool signbit(T x) { return copysign(T(1), x) < 0; }

  INLINE float32 copysign(float32 x, float32 y) { return ::copysignf(x, y); }
  INLINE float64 copysign(float64 x, float64 y) { return ::copysign(x, y); }
  TEMPLATE INLINE T exponent_of(T x) {
    int exponent;
    ::frexp(x, &exponent);
    return isfinite(x) ? T(exponent) : 0;
  }
  // An exponent of 4000 sends every number to infinity, and fits an int.
  TEMPLATE INLINE T ldexp(T x, T n) { return ::ldexp(x, int(n > 4000 ? 4000 : n < -4000 ? -4000 : n)); }

  TEMPLATE INLINE T add(T x, T y) { return T(Wrapping<T>(x) + Wrapping<T>(y)); }
  TEMPLATE INLINE T subtract(T x, T y) { return T(Wrapping<T>(x) - Wrapping<T>(y)); }
  TEMPLATE INLINE T multiply(T x, T y) { return T(Wrapping<T>(x) * Wrapping<T>(y)); }
  TEMPLATE INLINE T divide(T x, T y) { return x / y; }
  TEMPLATE INLINE T maximum(T x, T y) { return x > y || x != x ? x : y; }
  TEMPLATE INLINE T minimum(T x, T y) { return x < y || x != x ? x : y; }

  TEMPLATE OUTLINE T floor_divide(T x, T y) {
    if constexpr (kIsFloat<T>) {
      if (y == 0) return x / y;
      // Dividing what is left after the exact remainder keeps the two results consistent.
      const T rest = truncated_remainder(x, y);
      const T quotient = (x - rest) / y - T(opposes(rest, y));
      if (quotient == 0) return ::copysign(T(0), x / y);
      const T whole = floor(quotient);
      return quotient - whole > T(0.5) ? whole + 1 : whole;
    } else {
      if (y == 0) return 0;
      if (kIsSigned<T> && y == T(-1)) return negative(x);
      return x / y - T(opposes(x % y, y));
    }
  }
  TEMPLATE OUTLINE T fmod(T x, T y) { return truncated_remainder(x, y); }
  TEMPLATE OUTLINE T remainder(T x, T y) {
    const T rest = truncated_remainder(x, y);
    if constexpr (kIsFloat<T>) {
      if (rest == 0) return copysign(T(0), y);
    }
    return opposes(rest, y) ? rest + y : rest;
  }
  TEMPLATE OUTLINE T gcd(T x, T y) {
    while (y != 0) {
      const T rest = x % y;
      x = y;
      y = rest;
    }
    return x;
  }
  TEMPLATE __forceinline__ T pow(T x, T y) const { return integer_power(x, y, state); }

  TEMPLATE INLINE bool equal(T x, T y) { return x == y; }
  TEMPLATE INLINE bool not_equal(T x, T y) { return x != y; }
  TEMPLATE INLINE bool less(T x, T y) { return x < y; }
  TEMPLATE INLINE bool less_equal(T x, T y) { return x <= y; }
  TEMPLATE INLINE bool greater(T x, T y) { return x > y; }
  TEMPLATE INLINE bool greater_equal(T x, T y) { return x >= y; }

  INLINE bool logical_not(bool x) { return !x; }
  INLINE bool logical_and(bool x, bool y) { return x && y; }
  INLINE bool logical_or(bool x, bool y) { return x || y; }
  INLINE bool logical_xor(bool x, bool y) { return x != y; }

  TEMPLATE INLINE T bitwise_invert(T x) { return ~x; }
  TEMPLATE INLINE T bitwise_and(T x, T y) { return x & y; }
  TEMPLATE INLINE T bitwise_or(T x, T y) { return x | y; }
  TEMPLATE INLINE T bitwise_xor(T x, T y) { return x ^ y; }
  TEMPLATE INLINE T shift_left(T x, T count) {
    return Unsigned<T>(count) < 8 * sizeof(T) ? T(Unsigned<T>(x) << count) : 0;
  }
  TEMPLATE INLINE T shift_right(T x, T count) {
    return Unsigned<T>(count) < 8 * sizeof(T) ? x >> count : T(-int(is_negative(x)));
  }
  TEMPLATE __forceinline__ T wrap_index(T index, T last) const {
    if ((is_negative(index) ? ~index : index) <= last) {
      return is_negative(index) ? index + last + 1 : index;
    }
    state->report(Fault::index_out_of_range, index, int64(last) + 1);
    return 0;
  }
  INLINE uint32 count_ones(uint32 x) { return __popc(x); }
  INLINE uint64 count_ones(uint64 x) { return __popcll(x); }
  INLINE uint32 multiply_high(uint32 x, uint32 y) { return __umulhi(x, y); }
  INLINE uint64 multiply_high(uint64 x, uint64 y) { return __umul64hi(x, y); }

 private:
  TEMPLATE INLINE bool is_negative(T x) {
    if constexpr (kIsSigned<T>) {
      return x < 0;
    } else {
      return false;
    }
  }
  TEMPLATE INLINE T truncated_remainder(T x, T y) {
    if constexpr (kIsFloat<T>) {
      // CUDA's fmod takes a step for each bit of the quotient. While whole numbers are exact, the
      // rounded quotient is right or one too large, and a fused product leaves an exact remainder.
      const T quotient = trunc(abs(x) / abs(y));
      if (!(quotient < T(sizeof(T) == 4 ? 0x1p24 : 0x1p53) && isfinite(y))) return ::fmod(x, y);
      const T rest = ::fma(-quotient, abs(y), abs(x));
      return copysign(rest < 0 ? rest + abs(y) : rest, x);
    } else {
      return y == 0 || (kIsSigned<T> && y == T(-1)) ? 0 : x % y;
    }
  }
  // Whether a truncated division's remainder lies on the other side of zero from the divisor.
  TEMPLATE INLINE bool opposes(T rest, T divisor) {
    return rest != 0 && is_negative(rest) != is_negative(divisor);
  }
  // x * share, where a share of 0 silences even -inf.
  TEMPLATE INLINE T gate(T x, T share) { return share == 0 ? -T(0) : x * share; }

  TEMPLATE OUTLINE T integer_power(T base, T exponent, DeviceState* state) {
    if (is_negative(exponent)) state->report(Fault::negative_power, exponent, 0);
    T power = 1;
    for (; exponent > 0; exponent >>= 1, base = square(base)) {
      if (exponent & 1) power = multiply(power, base);
    }
    return power;
  }
};

#undef TEMPLATE
#undef INLINE
#undef OUTLINE
#undef LIBRARY_UNARY
#undef LIBRARY_BINARY
