// Types and helpers that every kernel needs: NVRTC has no standard headers.

// The dtypes, under NumPy's names.
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned int;
using uint64 = unsigned long long;
using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using float32 = float;
using float64 = double;
// For storage only.
struct float16 {
  uint16 bits;
};
struct bfloat16 {
  uint16 bits;
};
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T real, imag;
};
using complex64 = Complex<float32>;
using complex128 = Complex<float64>;
// The bits of a complex128.
struct alignas(16) Bits128 {
  uint64 low, high;
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
constexpr bool kIsFloat = kSame<T, float32> || kSame<T, float64>;
template <class T>
constexpr bool kIsNarrowFloat = kSame<T, float16> || kSame<T, bfloat16>;
template <class T>
constexpr bool kIsSigned = T(-1) < T(0);

template <bool kCondition, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool kCondition, class A, class B>
using Choose = typename Choice<kCondition, A, B>::Type;

template <int kBytes>
using UnsignedOfSize =
    Choose<kBytes == 1, uint8, Choose<kBytes == 2, uint16, Choose<kBytes == 4, uint32, uint64>>>;
template <class T>
using Unsigned = Choose<sizeof(T) == 16, Bits128, UnsignedOfSize<sizeof(T)>>;

// The ends of a type's range, which for floats are the infinities.
template <class T>
__forceinline__ T highest() {
  if constexpr (kIsFloat<T>) {
    return T(__uint_as_float(0x7f800000));
  } else {
    return T(Unsigned<T>(-1) >> kIsSigned<T>);
  }
}
template <class T>
__forceinline__ T lowest() {
  if constexpr (kIsFloat<T>) {
    return -highest<T>();
  } else {
    return kIsSigned<T> ? T(-highest<T>() - 1) : T(0);
  }
}

// The value whose bytes are the low bytes of `bits`. Any non-zero byte is a true bool.
template <class T, class Bits>
__forceinline__ T from_bits(Bits bits) {
  if constexpr (kIsNarrowFloat<T>) {
    return {uint16(bits)};
  } else if constexpr (kSame<T, float32>) {
    return __uint_as_float(uint32(bits));
  } else if constexpr (kSame<T, float64>) {
    return __longlong_as_double(int64(bits));
  } else if constexpr (kSame<T, complex64>) {
    return {from_bits<float32>(bits), from_bits<float32>(bits >> 32)};
  } else if constexpr (kSame<T, complex128>) {
    return {from_bits<float64>(bits.low), from_bits<float64>(bits.high)};
  } else {
    return T(Unsigned<T>(bits));
  }
}

template <class T>
__forceinline__ Unsigned<T> to_bits(T value) {
  if constexpr (kIsNarrowFloat<T>) {
    return value.bits;
  } else if constexpr (kSame<T, float32>) {
    return __float_as_uint(value);
  } else if constexpr (kSame<T, float64>) {
    return __double_as_longlong(value);
  } else if constexpr (kSame<T, complex64>) {
    return to_bits(value.real) | uint64(to_bits(value.imag)) << 32;
  } else if constexpr (kSame<T, complex128>) {
    return {to_bits(value.real), to_bits(value.imag)};
  } else {
    return Unsigned<T>(value);
  }
}
