#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/narrow.h"
#include "backends/cpu/simd/uniform_division.h"
#include "core/support/error.h"

namespace nk::cpu::NK_ISA {
namespace {

template <ScalarOp kOp>
struct Function;

#define NK_SCALAR_OP(name, arity, rule, doc)                           \
  template <>                                                          \
  struct Function<ScalarOp::name> {                                    \
    static auto call(auto... values) { return math::name(values...); } \
  };
#include "core/scalar_ops.def"
#undef NK_SCALAR_OP

// The sizes of a result and of three arguments, with 0 for those that a function lacks.
using Sizes = std::array<std::uint8_t, 4>;

// Runs the last few elements of a block as a whole vector, padded with zeros. They then get just
// the results that they would get elsewhere, and each function's code exists once.
[[gnu::noinline]] void finish_block(BlockFunction function, void* result,
                                    std::array<const void*, 3> args, std::int64_t count,
                                    std::int64_t lanes, Sizes sizes) {
  alignas(Vec<std::uint8_t>) std::byte padded[4][sizeof(Vec<std::uint8_t>)]{};
  for (int i = 0; i < 3 && sizes[i + 1] != 0; ++i) {
    std::memcpy(padded[i + 1], args[i], count * sizes[i + 1]);
  }
  function(padded[0], padded[1], padded[2], padded[3], lanes, 0);
  std::memcpy(result, padded[0], count * sizes[0]);
}

// Walks along an argument a vector at a time, or stays on it if it is uniform.
template <class T, std::int64_t kStep = kLanes<T>>
struct Cursor {
  const T* data;
  std::int64_t step;

  Cursor(const void* start, unsigned is_uniform)
      : data(static_cast<const T*>(start)), step(is_uniform != 0 ? 0 : kStep) {}
  const T* next() { return std::exchange(data, data + step); }
  auto load() { return Vec<T>::load_unaligned(next()); }
};

// Whether it takes so few instructions that a loop's own would count.
constexpr bool is_light(ScalarOp op) {
  const TypeRule rule = info(op).rule;
  return rule == TypeRule::closed || rule == TypeRule::signed_arithmetic ||
         rule == TypeRule::rounding || op == ScalarOp::square;
}

// Whether f(x) rounds to x near 0. Computing that would underflow, which is slow on most cores.
constexpr bool is_identity_near_zero(ScalarOp op) {
  using enum ScalarOp;
  return op == sin || op == tan || op == asin || op == atan || op == sinh || op == tanh ||
         op == asinh || op == atanh || op == expm1 || op == log1p;
}

template <class T>
bool is_near_zero(Vec<T> x) {
  return xsimd::all(xsimd::abs(x) < std::numeric_limits<T>::epsilon() / 32);
}

// A core can hold only so many instructions that wait, and a long function fills that room by
// itself. The compiler can interleave those of several vectors instead.
template <class T>
[[gnu::flatten]] std::int64_t tanh_by_fours(T* result, const T* x, std::int64_t count) {
  std::int64_t done = 0;
  for (; done + 4 * kLanes<T> <= count; done += 4 * kLanes<T>) {
    std::array<Vec<T>, 4> values;
    for (int i = 0; i < 4; ++i) values[i] = Vec<T>::load_unaligned(x + done + i * kLanes<T>);
    if (is_near_zero(values[0])) break;
#pragma GCC unroll 4
    for (Vec<T>& value : values) value = math::tanh(value);
    for (int i = 0; i < 4; ++i) values[i].store_unaligned(result + done + i * kLanes<T>);
  }
  return done;
}

#ifdef __AVX512BW__
// The masks of as many calls as give kBits, which never leave the mask registers.
template <int kBits, class T>
auto joined_masks(auto next) {
  if constexpr (kBits == kLanes<T>) {
    return next().data;
  } else {
    const auto low = joined_masks<kBits / 2, T>(next);
    const auto high = joined_masks<kBits / 2, T>(next);
    if constexpr (kBits == 16) return _mm512_kunpackb(high, low);
    if constexpr (kBits == 32) return _mm512_kunpackw(high, low);
    if constexpr (kBits == 64) return _mm512_kunpackd(high, low);
  }
}
#endif

template <ScalarOp kOp, class T>
[[gnu::flatten]] void apply_block(void* result, const void* a, const void* b, const void*,
                                  std::int64_t count, unsigned uniform) {
  constexpr bool kIsBinary = info(kOp).arity == 2;
  using Result = std::conditional_t<gives_bool(kOp), bool, T>;
  auto* output = static_cast<Result*>(result);
  Cursor<T> x1(a, kIsBinary ? uniform & 1U : 0);
  Cursor<T> x2(b, uniform & 2U);
  const auto compute = [&] {
    if constexpr (kIsBinary) {
      return Function<kOp>::call(x1.load(), x2.load());
    } else if constexpr (is_identity_near_zero(kOp)) {
      const Vec<T> x = x1.load();
      return is_near_zero(x) ? x : Function<kOp>::call(x);
    } else {
      return Function<kOp>::call(x1.load());
    }
  };
  const auto next = [&] { compute().store_unaligned(std::exchange(output, output + kLanes<T>)); };
  if constexpr (kOp == ScalarOp::tanh && sizeof(T) == 4) {
    const std::int64_t done = tanh_by_fours(output, x1.data, count);
    output += done;
    x1.data += done;
    count -= done;
  }
#ifdef __AVX512BW__
  if constexpr (gives_bool(kOp)) {
    const __m512i ones = _mm512_set1_epi8(1);
    for (; count >= kNativeBytes; count -= kNativeBytes, output += kNativeBytes) {
      store_to(output, _mm512_maskz_mov_epi8(joined_masks<kNativeBytes, T>(compute), ones));
    }
  }
#endif
  if constexpr (is_light(kOp) && std::is_floating_point_v<T>) {
    for (; count >= 4 * kLanes<T>; count -= 4 * kLanes<T>) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) next();
    }
  }
  for (; count >= kLanes<T>; count -= kLanes<T>) next();
  if (count > 0) {
    finish_block(apply_block<kOp, T>, output, {x1.data, x2.data}, count, kLanes<T>,
                 {sizeof(Result), sizeof(T), kIsBinary ? sizeof(T) : 0});
  }
}

// Powers, for whole vectors. The logarithms come first, which shortens each chain of
// instructions, and one serves for a uniform base. Returns how many it computed.
template <class T>
[[gnu::flatten]] std::int64_t raise_in_stages(T* result, Cursor<T>& bases, Cursor<T>& exponents,
                                              std::int64_t count) {
  constexpr std::int64_t kStage = 16;
  const std::int64_t vectors = count / kLanes<T>;
  std::array<Pair<T>, kStage> logs;
  for (std::int64_t first = 0; first < vectors; first += kStage) {
    const std::int64_t size = std::min(kStage, vectors - first);
    const std::int64_t fresh = first == 0 || bases.step != 0 ? size : 0;
    Cursor<T> ahead = bases;
#pragma GCC unroll 1
    for (std::int64_t i = 0; i < fresh; ++i) logs[i] = math::precise_log(xsimd::abs(ahead.load()));
#pragma GCC unroll 1
    for (std::int64_t i = 0; i < size; ++i) {
      math::pow_from_log(bases.load(), logs[i], exponents.load())
          .store_unaligned(result + (first + i) * kLanes<T>);
    }
  }
  return vectors * kLanes<T>;
}

// Squares and cubes are the commonest powers by far, and products give them within 1.5 ULP.
template <class T>
void power_block(void* result, const void* a, const void* b, const void*, std::int64_t count,
                 unsigned uniform) {
  const T exponent = *static_cast<const T*>(b);
  if ((uniform & 2U) == 0 || (exponent != 2 && exponent != 3)) {
    Cursor<T> bases(a, uniform & 1U);
    Cursor<T> exponents(b, uniform & 2U);
    const std::int64_t done = raise_in_stages(static_cast<T*>(result), bases, exponents, count);
    if (done == count) return;
    constexpr auto kWhole = [](void* to, const void* x, const void* y, const void*, std::int64_t n,
                               unsigned) {
      Cursor<T> x1(x, 0);
      Cursor<T> x2(y, 0);
      raise_in_stages(static_cast<T*>(to), x1, x2, n);
    };
    return finish_block(kWhole, static_cast<T*>(result) + done, {bases.data, exponents.data},
                        count - done, kLanes<T>, {sizeof(T), sizeof(T), sizeof(T)});
  }
  const auto* x = static_cast<const T*>(a);
#pragma GCC ivdep
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<T*>(result)[i] = x[i] * x[i] * (exponent == 3 ? x[i] : T{1});
  }
}

// A narrow dtype's divisor is always uniform (see tiles/narrowing.h).
template <ScalarOp kOp, class T>
void integer_division_block(void* result, const void* a, const void* b, const void* c,
                            std::int64_t count, unsigned uniform) {
  if constexpr (sizeof(T) >= 4) {
    if (uniform != 2) return apply_block<kOp, T>(result, a, b, c, count, uniform);
  }
  divide_uniformly<T>(kOp, result, a, b, count);
}

template <class T>
void select_block(void* result, const void* a, const void* b, const void* c, std::int64_t count,
                  unsigned uniform) {
  auto* output = static_cast<T*>(result);
  Cursor<bool, kLanes<T>> condition(a, uniform & 1U);
  Cursor<T> if_true(b, uniform & 2U);
  Cursor<T> if_false(c, uniform & 4U);
  for (; count >= kLanes<T>; count -= kLanes<T>, output += kLanes<T>) {
    const auto mask = Mask<T>::load_unaligned(condition.next());
    xsimd::select(mask, if_true.load(), if_false.load()).store_unaligned(output);
  }
  if (count > 0) {
    finish_block(select_block<T>, output, {condition.data, if_true.data, if_false.data}, count,
                 kLanes<T>, {sizeof(T), 1, sizeof(T), sizeof(T)});
  }
}

template <ScalarOp kOp>
BlockFunction function_for(DType dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) -> BlockFunction {
    if constexpr (divides(kOp) && is_integer(kDTypeOf<T>)) {
      return integer_division_block<kOp, T>;
    } else if constexpr (std::is_integral_v<T> && sizeof(T) < 4) {
      return narrow::function_for<kOp, T>();
    } else if constexpr (std::is_same_v<T, Float16> && changes_sign_bit(kOp)) {
      return narrow::change_signs<kOp>;
    } else if constexpr (!computes_in(kOp, kDTypeOf<T>)) {
      return nullptr;
    } else if constexpr (kOp == ScalarOp::pow && std::is_floating_point_v<T>) {
      return power_block<T>;
    } else {
      return apply_block<kOp, T>;
    }
  });
}

}  // namespace

BlockFunction find_apply(ScalarOp op, DType dtype) {
  static constexpr std::array kFinders{
#define NK_SCALAR_OP(name, arity, rule, doc) function_for<ScalarOp::name>,
#include "core/scalar_ops.def"
#undef NK_SCALAR_OP
  };
  const BlockFunction function =
      is_complex(dtype) ? find_paired(op, dtype) : kFinders[static_cast<std::size_t>(op)](dtype);
  if (function == nullptr) fail<UnsupportedError>(op, ": cannot be computed in ", dtype);
  return function;
}

BlockFunction find_select(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return narrow::select<std::uint8_t>;
    case 2: return narrow::select<std::uint16_t>;
    case 4: return select_block<std::uint32_t>;
    case 8: return select_block<std::uint64_t>;
    default: unhandled_dtype("where on the cpu", dtype);
  }
}

}  // namespace nk::cpu::NK_ISA
