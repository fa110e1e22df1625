#include <complex>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "core/dtype_visit.h"

// Takes complex numbers apart, and puts them together.
namespace nk::cpu::NK_ISA {
namespace {

// Every other lane of `a` and then of `b`, from kFirst on.
template <std::size_t kFirst, class V, std::size_t... kLane>
V deinterleave(V a, V b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (kFirst + 2 * kLane)...);
}

template <class T, std::size_t kPart>
void part_block(void* result, const void* a, const void*, const void*, std::int64_t count,
                unsigned) {
  using V = Native<T>;
  constexpr std::int64_t kCount = sizeof(V) / sizeof(T);
  auto* to = static_cast<T*>(result);
  const auto* from = static_cast<const T*>(a);
  std::int64_t i = 0;
  for (; i + kCount <= count; i += kCount) {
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

}  // namespace

ComplexFunctions find_complex(DType dtype) {
  return visit_as<std::complex<float>, std::complex<double>>(
      "the parts of a number", dtype, []<class T>(std::type_identity<std::complex<T>>) {
        return ComplexFunctions{part_block<T, 0>, part_block<T, 1>, join_block<T>};
      });
}

}  // namespace nk::cpu::NK_ISA
