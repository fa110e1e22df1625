#include <algorithm>
#include <complex>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/prefetch.h"
#include "core/dtype_visit.h"

// Takes complex numbers apart and puts them together, and does the arithmetic that needs neither.
namespace nk::cpu::NK_ISA {
namespace {

template <class T, std::size_t kPart>
void part_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                unsigned) {
  using V = Native<T>;
  constexpr std::int64_t kCount = sizeof(V) / sizeof(T);
  auto* to = static_cast<T*>(result);
  const auto* from = static_cast<const T*>(a);
  std::int64_t i = 0;
  for (; i + kCount <= count; i += kCount) {
    prefetch_stream(from + 2 * i);
    prefetch_stream(from + 2 * i + kCount);
    store_to(to + i,
             deinterleave<kPart>(load_as<V>(from + 2 * i), load_as<V>(from + 2 * i + kCount),
                                 std::make_index_sequence<kCount>()));
  }
  for (; i < count; ++i) to[i] = from[2 * i + kPart];
}

template <class T>
void join_block(void* result, const void* a, const void* b, const void*, std::int64_t count,
                unsigned uniform) {
  using V = Native<T>;
  constexpr std::int64_t kCount = sizeof(V) / sizeof(T);
  constexpr auto kEachLane = std::make_index_sequence<kCount>();
  auto* to = static_cast<T*>(result);
  const auto* real = static_cast<const T*>(a);
  const auto* imag = static_cast<const T*>(b);
  const std::int64_t real_step = (uniform & 1U) != 0 ? 0 : 1;
  const std::int64_t imag_step = (uniform & 2U) != 0 ? 0 : 1;
  std::int64_t i = 0;
  for (; i + kCount <= count; i += kCount) {
    const auto x = load_as<V>(real + i * real_step);
    const auto y = load_as<V>(imag + i * imag_step);
    store_to(to + 2 * i, interleave<0>(x, y, kEachLane));
    store_to(to + 2 * i + kCount, interleave<kCount / 2>(x, y, kEachLane));
  }
  for (; i < count; ++i) {
    to[2 * i] = real[i * real_step];
    to[2 * i + 1] = imag[i * imag_step];
  }
}

template <class V, std::size_t... kLane>
V complex_product(V a, V b, std::index_sequence<kLane...>) {
  const V by_real = __builtin_shufflevector(a, a, (kLane / 2 * 2)...) * b;
  const V by_imag =
      __builtin_shufflevector(a, a, (kLane | 1)...) * __builtin_shufflevector(b, b, (kLane ^ 1)...);
  return __builtin_shufflevector(by_real - by_imag, by_real + by_imag,
                                 (kLane + kLane % 2 * sizeof...(kLane))...);
}

// On vectors that hold real and imaginary parts in turn.
template <ScalarOp kOp, class T>
Native<T> apply_to_pairs(Native<T> a, Native<T> b) {
  if constexpr (kOp == ScalarOp::multiply) {
    return complex_product(a, b, std::make_index_sequence<sizeof(a) / sizeof(T)>());
  } else if constexpr (kOp == ScalarOp::bitwise_xor) {
    const auto bits = load_as<Native<std::uint32_t>>(&a) ^ load_as<Native<std::uint32_t>>(&b);
    return load_as<Native<T>>(&bits);
  } else {
    return kOp == ScalarOp::add ? a + b : a - b;
  }
}

template <ScalarOp kOp, class T>
void pairs_block(void* result, const void* a, const void* b, const void*, std::int64_t count,
                 unsigned uniform) {
  using V = Native<T>;
  constexpr std::int64_t kCount = sizeof(V) / sizeof(T);
  auto* to = static_cast<T*>(result);
  const auto* x1 = static_cast<const T*>(a);
  const auto* x2 = static_cast<const T*>(b);
  const std::int64_t step1 = (uniform & 1U) != 0 ? 0 : kCount;
  const std::int64_t step2 = (uniform & 2U) != 0 ? 0 : kCount;
  std::int64_t rest = 2 * count;
#pragma GCC unroll 4
  for (; rest >= kCount; rest -= kCount, to += kCount, x1 += step1, x2 += step2) {
    prefetch_stream(x1);
    prefetch_stream(x2);
    store_to(to, apply_to_pairs<kOp, T>(load_as<V>(x1), load_as<V>(x2)));
  }
  if (rest == 0) return;
  const Vec<T> last = apply_to_pairs<kOp, T>(load_first(x1, rest).data, load_first(x2, rest).data);
  store_first(to, last, rest);
}

template <class T>
[[gnu::flatten]] void magnitude_block(void* result, const void* a, const void*, const void*,
                                      std::int64_t count, unsigned) {
  constexpr std::int64_t kCount = kLanes<T>;
  const auto magnitudes = [](const T* from) {
    constexpr auto kEachLane = std::make_index_sequence<kCount>();
    const auto first = load_as<Native<T>>(from);
    const auto second = load_as<Native<T>>(from + kCount);
    return math::hypot(Vec<T>(deinterleave<0>(first, second, kEachLane)),
                       Vec<T>(deinterleave<1>(first, second, kEachLane)));
  };
  auto* to = static_cast<T*>(result);
  const auto* from = static_cast<const T*>(a);
  for (; count >= kCount; count -= kCount, to += kCount, from += 2 * kCount)
    magnitudes(from).store_unaligned(to);
  if (count == 0) return;
  T padded[2 * kCount]{};
  std::copy_n(from, 2 * count, padded);
  store_first(to, magnitudes(padded), count);
}

template <class T>
BlockFunction function_on_pairs(ScalarOp op) {
  switch (op) {
    case ScalarOp::add: return pairs_block<ScalarOp::add, T>;
    case ScalarOp::subtract: return pairs_block<ScalarOp::subtract, T>;
    case ScalarOp::multiply: return pairs_block<ScalarOp::multiply, T>;
    case ScalarOp::bitwise_xor: return pairs_block<ScalarOp::bitwise_xor, T>;
    case ScalarOp::hypot: return magnitude_block<T>;
    default: return nullptr;
  }
}

}  // namespace

BlockFunction find_paired(ScalarOp op, DType dtype) {
  return dtype == DType::complex64 ? function_on_pairs<float>(op) : function_on_pairs<double>(op);
}

ComplexFunctions find_complex(DType dtype) {
  return visit_as<std::complex<float>, std::complex<double>>(
      "the parts of a number", dtype, []<class T>(std::type_identity<std::complex<T>>) {
        return ComplexFunctions{part_block<T, 0>, part_block<T, 1>, join_block<T>};
      });
}

}  // namespace nk::cpu::NK_ISA
