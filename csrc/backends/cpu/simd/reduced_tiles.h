#pragma once

#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/prefetch.h"

// How the reducers of values and of positions read their tiles.
namespace nk::cpu::NK_ISA {

template <class T>
const T* element_at(Tile tile, std::int64_t row, std::int64_t column) {
  return reinterpret_cast<const T*>(tile.data) + row * tile.row_stride + column;
}

// For the four vectors at `data`.
template <class T>
[[gnu::always_inline]] inline void prefetch_after_four(const T* data) {
  for (int byte = 0; byte < 4 * kNativeBytes; byte += kCacheLine) prefetch_stream(data, byte);
}

}  // namespace nk::cpu::NK_ISA
