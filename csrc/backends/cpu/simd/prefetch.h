#pragma once

#include <cstdint>

#include "backends/cpu/kernel_set.h"

// The places need not exist: a prefetch reads nothing and never faults. A pointer to such a place
// may not be formed, so the addresses are reckoned as integers.
namespace nk::cpu::NK_ISA {

// As __builtin_prefetch numbers them.
enum class CacheLevel : std::uint8_t { second = 2, first = 3 };

template <CacheLevel kLevel = CacheLevel::first, class T>
[[gnu::always_inline]] inline void prefetch(const T* base, std::int64_t offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(kLevel));
}

// For a loop that reads straight on from `byte` past `base`. The processor's own prefetcher falls
// a fifth short of the third-level cache's rate, and stops whenever the loop does.
[[gnu::always_inline]] inline void prefetch_stream(const void* base, std::int64_t byte = 0) {
  constexpr std::int64_t kBytesAhead = 2048;
  prefetch(static_cast<const std::byte*>(base), byte + kBytesAhead);
}

// Into the second-level cache, which has room for a long run.
template <class T>
[[gnu::always_inline]] inline void prefetch_run(const T* base, std::int64_t first,
                                                std::int64_t count) {
  constexpr std::int64_t kLine = kCacheLine / sizeof(T);
  for (std::int64_t i = 0; i < count; i += kLine) prefetch<CacheLevel::second>(base, first + i);
}

}  // namespace nk::cpu::NK_ISA
