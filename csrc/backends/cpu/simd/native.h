#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

// The compiler's own vectors. Their operators, `?:` included, read as they do on scalars, so that
// one template serves a loop and its tail.
namespace nk::cpu::NK_ISA {

#if defined(__AVX512F__)
inline constexpr int kNativeBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kNativeBytes = 32;
#else
inline constexpr int kNativeBytes = 16;
#endif

template <class T, int kBytes>
struct NativeType {
  using type [[gnu::vector_size(kBytes)]] = T;
};

template <class T, int kBytes = kNativeBytes>
using Native = typename NativeType<T, kBytes>::type;

// Enough for the widest vector of 32-bit numbers.
template <class T>
inline constexpr std::array<T, 16> kLaneNumbers{0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};

template <class V>
V load_as(const void* address) {
  V value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class V>
void store_to(void* address, V value) {
  std::memcpy(address, &value, sizeof value);
}

// Lanes from kFirst on. Reading them through a pointer would keep the whole vector in memory.
template <std::size_t kFirst, class V, std::size_t... kLane>
auto some_lanes(V a, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, a, (kFirst + kLane)...);
}

// Lanes from kFirst on, of `a` and `b` in turn.
template <std::size_t kFirst, class V, std::size_t... kLane>
V interleave(V a, V b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

// Every other lane of `a` and then of `b`, from kFirst on.
template <std::size_t kFirst, class V, std::size_t... kLane>
V deinterleave(V a, V b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (kFirst + 2 * kLane)...);
}

}  // namespace nk::cpu::NK_ISA
