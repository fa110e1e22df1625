#include "backends/cpu/gemm/pack.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/cpu/gemm/registers.h"
#include "backends/cpu/gemm/storage.h"
#include "backends/cpu/simd/native.h"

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

// For what is shorter than a vector.
constexpr int kShortBytes = 16;
// How many rows ahead a copy fetches. Short rows that lie apart defeat the processor's own guess.
constexpr std::int64_t kRowsAhead = 8;

// Calls visit(start) for runs of kSize that cover [0, count). The last may overlap the one before,
// and `count` is at least kSize.
template <std::int64_t kSize, class Visit>
[[gnu::always_inline]] inline void cover(std::int64_t count, const Visit& visit) {
  NK_NO_UNROLL for (std::int64_t start = 0; start < count - kSize; start += kSize) visit(start);
  visit(count - kSize);
}

template <int kBytes, class S>
[[gnu::always_inline]] inline Native<SumOf<S>, kBytes> load_lanes(const S* source) {
  using V = Native<SumOf<S>, kBytes>;
  if constexpr (NarrowFloat<S>) {
    return load_widened(source).data;
  } else {
    return load_as<V>(source);
  }
}

// Lanes 0, 2, ... of `a`, and then lanes 1, 3, ... of `b`.
template <class V, std::size_t... kLane>
V evens_then_odds(V a, V b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (2 * kLane + 2 * kLane / sizeof...(kLane))...);
}

// Within each `kGroup` lanes, the runs of `kRun` from one half of `a` and of `b` in turn.
template <std::size_t kGroup, std::size_t kRun, std::size_t kHalf, class V, std::size_t... kLane>
V zip(V a, V b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(
      a, b,
      (kLane / kGroup * kGroup + kHalf * kGroup / 2 + kLane % kGroup / (2 * kRun) * kRun +
       kLane % kRun + kLane / kRun % 2 * sizeof...(kLane))...);
}

// Zipping line i with line i + n/2, log2(n) times over, transposes an n by n square.
template <std::size_t kGroup, std::size_t kRun, std::size_t kCount, class V>
[[gnu::always_inline]] inline void transpose_runs(V* lines) {
  constexpr int kSide = kGroup / kRun;
  constexpr auto kLanes = std::make_index_sequence<kCount>();
  NK_UNROLL for (int round = 1; round < kSide; round *= 2) {
    V mixed[kSide];
    NK_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = zip<kGroup, kRun, 0>(lines[i * kRun], lines[(i + kSide / 2) * kRun], kLanes);
      mixed[2 * i + 1] =
          zip<kGroup, kRun, 1>(lines[i * kRun], lines[(i + kSide / 2) * kRun], kLanes);
    }
    NK_UNROLL for (int i = 0; i < kSide; ++i) lines[i * kRun] = mixed[i];
  }
}

// First within short squares and then among them, so that each shuffle is one instruction.
template <int kBytes, class S, class T>
[[gnu::always_inline]] inline void transpose_square(Rows<T> destination, Matrix<const S> source) {
  constexpr int kSide = kBytes / sizeof(T);
  constexpr int kShort = kShortBytes / sizeof(T);
  Native<T, kBytes> lines[kSide];
  NK_UNROLL for (int i = 0; i < kSide; ++i) {
    lines[i] = load_lanes<kBytes>(source.data + i * source.column_stride);
    prefetch(source.data, (kSide + i) * source.column_stride);
  }
  NK_UNROLL for (int i = 0; i < kSide; i += kShort) transpose_runs<kShort, 1, kSide>(lines + i);
  NK_UNROLL for (int i = 0; i < kShort; ++i) transpose_runs<kSide, kShort, kSide>(lines + i);
  NK_UNROLL for (int i = 0; i < kSide; ++i) store_to(destination[i], lines[i]);
}

// Returns false, having done nothing, if the source does not suit vectors of this size.
template <int kBytes, class S, class T>
bool pack_vectors(Rows<T> destination, Matrix<const S> source, std::int64_t rows,
                  std::int64_t columns) {
  constexpr std::int64_t kSize = kBytes / sizeof(T);
  if (columns < kSize) return false;
  if (source.column_stride == 1) {
    for (std::int64_t i = 0; i < rows; ++i) {
      const S* row = source.data + i * source.row_stride;
      cover<kSize>(columns, [&](std::int64_t j) {
        prefetch(row, kRowsAhead * source.row_stride + j);
        store_to(destination[i] + j, load_lanes<kBytes>(row + j));
      });
    }
  } else if (source.row_stride == 1 && rows >= kSize) {
    for (std::int64_t j = 0; j < columns; j += kSize) {
      const std::int64_t column = std::min(j, columns - kSize);
      for (std::int64_t i = 0; i < rows; i += kSize) {
        const std::int64_t row = std::min(i, rows - kSize);
        transpose_square<kBytes>(destination.from(row, column), source.from(row, column));
      }
    }
  } else if (source.column_stride == 2) {
    for (std::int64_t i = 0; i < rows; ++i) {
      const S* row = source.data + i * source.row_stride;
      cover<kSize>(columns, [&](std::int64_t j) {
        prefetch(row, kRowsAhead * source.row_stride + 2 * j);
        // The second load starts one early, so as to end on the last element that is wanted.
        store_to(destination[i] + j, evens_then_odds(load_lanes<kBytes>(row + 2 * j),
                                                     load_lanes<kBytes>(row + 2 * j + kSize - 1),
                                                     std::make_index_sequence<kSize>()));
      });
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace

template <class S>
void pack_rows(Rows<SumOf<S>> destination, Matrix<const S> source, std::int64_t rows,
               std::int64_t columns) {
  if (pack_vectors<kNativeBytes>(destination, source, rows, columns)) return;
  if constexpr (std::is_same_v<S, SumOf<S>> && kShortBytes < kNativeBytes) {
    if (pack_vectors<kShortBytes>(destination, source, rows, columns)) return;
  }
  // A few columns at a time, so that a line of the source is used up while it is in the cache.
  const bool by_column = rows > 1 && std::abs(source.row_stride) < std::abs(source.column_stride);
  const std::int64_t step = by_column ? 8 : columns;
  for (std::int64_t j = 0; j < columns; j += step) {
    copy_elements(destination.from(0, j), source.from(0, j), rows, std::min(step, columns - j));
  }
}

template <class S>
void deal_rows(Rows<SumOf<S>> first_panel, std::int64_t panel_step, Rows<const S> source,
               std::int64_t rows, std::int64_t columns) {
  using T = SumOf<S>;
  constexpr std::int64_t kWidth = kTileVectors<T> * kLanes<T>;
  for (std::int64_t first = 0; first < rows; first += kStreams) {
    const std::int64_t last = std::min(first + kStreams, rows);
    Rows<T> panel = first_panel;
    for (std::int64_t column = 0; column < columns; column += kWidth, panel.data += panel_step) {
      for (std::int64_t k = first; k < last; ++k) {
        const S* row = source[k] + column;
        NK_UNROLL for (std::int64_t j = 0; j < kWidth; j += kLanes<T>) {
          load_widened(row + j).store_unaligned(panel[k] + j);
        }
      }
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
    deal_rows<S>(panel_at(0), kWidth * depth, {source.data, source.row_stride}, depth, whole);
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
  template void deal_rows(Rows<SumOf<S>>, std::int64_t, Rows<const S>, std::int64_t,    \
                          std::int64_t);                                                \
  template Panels<SumOf<S>> pack_panels(SumOf<S>*, Matrix<const S>, std::int64_t, std::int64_t)
NK_INSTANTIATE(BFloat16);
NK_INSTANTIATE(Float16);
NK_INSTANTIATE(float);
NK_INSTANTIATE(double);
NK_INSTANTIATE(std::uint32_t);
NK_INSTANTIATE(std::uint64_t);

}  // namespace nk::cpu::NK_ISA
