#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/prefetch.h"
#include "backends/cpu/simd/streaming.h"

namespace nk::cpu::NK_ISA {
namespace {

// Wider shuffles would cross lanes, and memory sets the pace anyway.
constexpr int kSquareBytes = 16;

template <class T>
void transpose_square(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride) {
  using V = Native<T, kSquareBytes>;
  constexpr int kSide = kSquareBytes / sizeof(T);
  constexpr auto kLanes = std::make_index_sequence<kSide>();
  V lines[kSide];
  for (int i = 0; i < kSide; ++i) lines[i] = load_as<V>(from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    V mixed[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = interleave<0>(lines[i], lines[i + kSide / 2], kLanes);
      mixed[2 * i + 1] = interleave<kSide / 2>(lines[i], lines[i + kSide / 2], kLanes);
    }
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
  for (int i = 0; i < kSide; ++i) store_to(to + i * to_stride, lines[i]);
}

// Short runs that lie apart defeat the processor's own guess, so they are fetched this far ahead.
constexpr std::int64_t kRunsAhead = 8;

// to[row * to_stride + column] = from[column * from_stride + row], for at least one square.
template <class T>
void transpose(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride,
               std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kSide = kSquareBytes / sizeof(T);
  // The last square in each direction overlaps its neighbour.
  for (std::int64_t j = 0; j < columns; j += kSide) {
    const std::int64_t column = std::min(j, columns - kSide);
    if (rows * sizeof(T) >= kCacheLine) {
      // After the last run come the first again, further along.
      for (std::int64_t run = column + kRunsAhead; run < column + kRunsAhead + kSide; ++run) {
        const std::int64_t start =
            run < columns ? run * from_stride : (run - columns) * from_stride + rows;
        prefetch_run(from, start, rows);
      }
    }
    for (std::int64_t i = 0; i < rows; i += kSide) {
      const std::int64_t row = std::min(i, rows - kSide);
      transpose_square(to + row * to_stride + column, to_stride, from + column * from_stride + row,
                       from_stride);
    }
  }
}

// Reads kStride whole vectors.
template <std::size_t kStride, class T, std::size_t... kLane>
Native<T> every_nth(const T* from, std::index_sequence<kLane...>) {
  constexpr std::size_t kCount = sizeof...(kLane);
  const auto at = [from](std::size_t vector) { return load_as<Native<T>>(from + vector * kCount); };
  const Native<T> front =
      __builtin_shufflevector(at(0), at(1), (kLane * kStride % (2 * kCount))...);
  if constexpr (kStride == 2) return front;
  return __builtin_shufflevector(
      front, at(2), (kLane * kStride < 2 * kCount ? kLane : kLane * kStride - kCount)...);
}

// A stride that the compiler knows becomes shuffles.
template <std::int64_t kStride, class T>
void gather_rows(T* __restrict to, std::int64_t to_stride, const T* __restrict from,
                 std::int64_t from_stride, std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row, to += to_stride, from += from_stride) {
    std::int64_t i = 0;
    if constexpr (kStride > 1 && sizeof(T) >= 4) {
      // Operands are gathered in turns, which leaves the processor's own prefetcher behind.
      constexpr std::int64_t kLine = kCacheLine / sizeof(T);
      constexpr std::int64_t kAhead = 4096 / sizeof(T);
      // The last line is left out, since its vectors would reach past its last element.
      for (; i + kLine < columns; i += kLine) {
        for (int j = 0; j < kStride; ++j) prefetch(from, i * kStride + j * kLine + kAhead);
        for (std::int64_t j = i; j < i + kLine; j += kNativeBytes / sizeof(T)) {
          store_to(to + j,
                   every_nth<kStride>(from + j * kStride,
                                      std::make_index_sequence<kNativeBytes / sizeof(T)>()));
        }
      }
    }
    if constexpr (kStride == -1) {
      constexpr std::int64_t kLine = kCacheLine / sizeof(T);
      for (; i + kLine <= columns; i += kLine) {
        prefetch(from, -i - 32 * kLine);
#pragma GCC unroll 1
        for (std::int64_t j = i; j < i + kLine; ++j) to[j] = from[-j];
      }
    }
    for (; i < columns; ++i) to[i] = from[i * kStride];
  }
}

// From this length on, the C library's copy repays its call: it has no tail of single elements, and
// keeps its speed however the two rows are aligned.
constexpr std::size_t kLongRowBytes = 128;

template <class T>
void copy_rows(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride,
               std::int64_t rows, std::int64_t columns) {
  const std::size_t bytes = columns * sizeof(T);
  if (bytes < kLongRowBytes) return gather_rows<1>(to, to_stride, from, from_stride, rows, columns);
  for (std::int64_t row = 0; row < rows; ++row)
    std::memmove(to + row * to_stride, from + row * from_stride, bytes);
}

template <class T>
void copy_elements(const Tile& given_to, const Tile& given_from, std::int64_t rows,
                   std::int64_t columns) {
  // Copies, which the stores below cannot be thought to change.
  const Tile to = given_to;
  const Tile from = given_from;
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  for (std::int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < columns; ++i) {
      target[row * to.row_stride + i * to.column_stride] =
          source[row * from.row_stride + i * from.column_stride];
    }
  }
}

// T is an unsigned integer of the element's size.
template <class T>
void copy_tile(const Tile& given_to, const Tile& given_from, std::int64_t rows,
               std::int64_t columns) {
  Tile to = given_to;
  Tile from = given_from;
  constexpr std::int64_t kSide = kSquareBytes / sizeof(T);
  if (rows > columns && (columns < kSide || to.column_stride != 1)) {
    std::swap(rows, columns);
    std::swap(to.row_stride, to.column_stride);
    std::swap(from.row_stride, from.column_stride);
  }
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  if (to.column_stride == 1) {
    if (from.row_stride == 1 && (from.column_stride > 3 || from.column_stride < -1) &&
        std::min(rows, columns) >= kSide) {
      return transpose(target, to.row_stride, source, from.column_stride, rows, columns);
    }
    const auto pack = [&](auto function) {
      function(target, to.row_stride, source, from.row_stride, rows, columns);
    };
    switch (from.column_stride) {
      case -1: return pack(gather_rows<-1, T>);
      case 0: return pack(gather_rows<0, T>);
      case 1: return pack(copy_rows<T>);
      case 2: return pack(gather_rows<2, T>);
      case 3: return pack(gather_rows<3, T>);
      default: break;
    }
  } else if (to.row_stride == 1 && from.column_stride == 1 && std::min(rows, columns) >= kSide) {
    return transpose(target, to.column_stride, source, from.row_stride, columns, rows);
  }
  copy_elements<T>(to, from, rows, columns);
}

}  // namespace

CopyFunction find_copy(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return copy_tile<std::uint8_t>;
    case 2: return copy_tile<std::uint16_t>;
    case 4: return copy_tile<std::uint32_t>;
    case 8: return copy_tile<std::uint64_t>;
    // An element fills a square's whole side, so there is nothing to shuffle.
    case 16: return copy_elements<std::array<std::uint64_t, 2>>;
    default: unhandled_dtype("a copy on the cpu", dtype);
  }
}

void stream(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::int64_t done =
      std::min<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % kCacheLine, bytes);
  if (done > 0) std::memcpy(to, from, done);
  for (; done + kCacheLine <= bytes; done += kCacheLine) {
    for (int i = 0; i < kCacheLine; i += kNativeBytes)
      stream_vector(to + done + i, from + done + i);
  }
  if (done < bytes) std::memcpy(to + done, from + done, bytes - done);
}

void end_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace nk::cpu::NK_ISA
