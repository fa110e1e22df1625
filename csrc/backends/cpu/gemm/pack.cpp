#include "backends/cpu/gemm/pack.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/gemm/storage.h"

namespace nk::cpu::NK_ISA {
namespace {

template <class S, class T>
void copy_elements(Rows<T> destination, Matrix<const S> source, std::int64_t rows,
                   std::int64_t columns) {
  for (std::int64_t i = 0; i < rows; ++i) {
    NK_NO_UNROLL for (std::int64_t j = 0; j < columns; ++j) {
      destination[i][j] = widened(*source.at(i, j));
    }
  }
}

// Calls visit(start) for vectors that cover [0, count). The last may overlap the one before, and
// `count` is at least one vector.
template <class T, class Visit>
[[gnu::always_inline]] inline void cover_with_vectors(std::int64_t count, const Visit& visit) {
  for (std::int64_t start = 0; start < count; start += kLanes<T>) {
    visit(std::min(start, count - kLanes<T>));
  }
}

// Interleaving row i with row i + n/2, log2(n) times over, transposes an n by n square.
template <class T>
[[gnu::always_inline]] inline void transpose(Vec<T> (&square)[kLanes<T>]) {
  constexpr int kHalf = kLanes<T> / 2;
  if constexpr (sizeof(Vec<T>) == 32) {
    // AVX2 cannot interleave across its halves, so xsimd's own sequence is shorter.
    xsimd::transpose(square, square + kLanes<T>);
  } else {
    NK_UNROLL for (int round = 1; round < kLanes<T>; round *= 2) {
      Vec<T> mixed[kLanes<T>];
      NK_UNROLL for (int i = 0; i < kHalf; ++i) {
        mixed[2 * i] = xsimd::zip_lo(square[i], square[i + kHalf]);
        mixed[2 * i + 1] = xsimd::zip_hi(square[i], square[i + kHalf]);
      }
      NK_UNROLL for (int i = 0; i < kLanes<T>; ++i) square[i] = mixed[i];
    }
  }
}

template <class S, class T>
void transpose_square(Rows<T> destination, Matrix<const S> source) {
  // Integers travel as floats: xsimd's transposes of integers break the aliasing rules.
  using Float = std::conditional_t<sizeof(T) == 4, float, double>;
  Vec<Float> square[kLanes<T>];
  NK_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    square[i] = xsimd::bitwise_cast<Float>(load_widened(source.data + i * source.column_stride));
  }
  transpose<Float>(square);
  NK_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    xsimd::bitwise_cast<T>(square[i]).store_unaligned(destination[i]);
  }
}

}  // namespace

template <class S>
void pack_rows(Rows<SumOf<S>> destination, Matrix<const S> source, std::int64_t rows,
               std::int64_t columns) {
  using T = SumOf<S>;
  // For rows that are shorter than a vector.
  constexpr std::int64_t kQuad = 4;
  if (source.column_stride == 1 && columns >= kLanes<T>) {
    for (std::int64_t i = 0; i < rows; ++i) {
      cover_with_vectors<T>(columns, [&](std::int64_t j) {
        load_widened(source.data + i * source.row_stride + j).store_unaligned(destination[i] + j);
      });
    }
  } else if (std::is_same_v<S, T> && source.column_stride == 1 && columns >= kQuad) {
    for (std::int64_t i = 0; i < rows; ++i) {
      NK_NO_UNROLL for (std::int64_t start = 0; start < columns; start += kQuad) {
        const std::int64_t j = std::min(start, columns - kQuad);
        std::memcpy(destination[i] + j, source.at(i, j), kQuad * sizeof(S));
      }
    }
  } else if (source.row_stride == 1 && rows >= kLanes<T> && columns >= kLanes<T>) {
    cover_with_vectors<T>(columns, [&](std::int64_t j) {
      cover_with_vectors<T>(rows, [&](std::int64_t i) {
        transpose_square(destination.from(i, j), source.from(i, j));
      });
    });
  } else {
    // A few columns at a time, so that a line of the source is used up while it is in the cache.
    const bool by_column = rows > 1 && std::abs(source.row_stride) < std::abs(source.column_stride);
    const std::int64_t step = by_column ? 8 : columns;
    for (std::int64_t j = 0; j < columns; j += step) {
      copy_elements(destination.from(0, j), source.from(0, j), rows, std::min(step, columns - j));
    }
  }
}

template <class S>
Panels<SumOf<S>> pack_panels(SumOf<S>* scratch, Matrix<const S> source, std::int64_t depth,
                             std::int64_t columns) {
  using T = SumOf<S>;
  constexpr std::int64_t kWidth = kTileVectors<T> * kLanes<T>;
  const auto panel_at = [&](std::int64_t column) {
    return Rows<T>{scratch + column * depth, kWidth};
  };
  const std::int64_t whole = columns / kWidth * kWidth;
  if (source.column_stride == 1) {
    for (std::int64_t first = 0; first < depth; first += kStreams) {
      const std::int64_t last = std::min(first + kStreams, depth);
      for (std::int64_t column = 0; column < whole; column += kWidth) {
        for (std::int64_t k = first; k < last; ++k) {
          const S* row = source.data + k * source.row_stride + column;
          NK_UNROLL for (std::int64_t j = 0; j < kWidth; j += kLanes<T>) {
            load_widened(row + j).store_unaligned(panel_at(column)[k] + j);
          }
        }
      }
    }
  } else {
    for (std::int64_t column = 0; column < whole; column += kWidth) {
      pack_rows(panel_at(column), source.from(0, column), depth, kWidth);
    }
  }

  const Rows<T> edge = panel_at(whole);
  if (const std::int64_t rest = columns - whole; rest > 0) {
    const std::int64_t last_vector = (rest - 1) & -kLanes<T>;
    for (std::int64_t k = 0; k < depth; ++k) Vec<T>(T(0)).store_unaligned(edge[k] + last_vector);
    pack_rows(edge, source.from(0, whole), depth, rest);
  }
  return {{scratch, kWidth}, kWidth * depth, {edge.data, kWidth}};
}

#define NK_INSTANTIATE(S)                                                               \
  template void pack_rows(Rows<SumOf<S>>, Matrix<const S>, std::int64_t, std::int64_t); \
  template Panels<SumOf<S>> pack_panels(SumOf<S>*, Matrix<const S>, std::int64_t, std::int64_t)
NK_INSTANTIATE(Float16);
NK_INSTANTIATE(float);
NK_INSTANTIATE(double);
NK_INSTANTIATE(std::uint32_t);
NK_INSTANTIATE(std::uint64_t);

}  // namespace nk::cpu::NK_ISA
