#include "backends/cpu/conv/routines.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/gemm/epilogue.h"
#include "backends/cpu/gemm/pack.h"
#include "backends/cpu/gemm/registers.h"
#include "core/dtype_visit.h"

namespace nk::cpu::NK_ISA {

extern const WinogradRoutines kWinograd;
template <class T>
void apply_stencil(const StencilRun& run);
template <class T>
void sum_stencil(const StencilRun& run);

namespace {

template <class T>
Matrix<T> matrix_of(Tile tile) {
  return {reinterpret_cast<T*>(tile.data), tile.row_stride, tile.column_stride};
}

template <class T>
Rows<T> rows_of(Tile tile) {
  return {reinterpret_cast<T*>(tile.data), tile.row_stride};
}

// `fetching` is the plain form, with an equal share of the next panels fetched by each strip.
enum class Form : std::uint8_t { plain, fetching, depthwise };

template <class T, Form kForm, int kRows, int kVectors>
void multiply_strip(const PatchProduct& product, std::int64_t row, Range columns) {
  constexpr bool kDepthwise = kForm == Form::depthwise;
  constexpr std::int64_t kLine = kCacheLine / sizeof(T);
  constexpr std::int64_t kWidth = kTileVectors<T> * kLanes<T>;
  const Range whole{0, product.depth};
  const std::span<const Range> runs = product.runs.empty() ? std::span(&whole, 1) : product.runs;
  const T* left[kRows];
  T* destination[kRows];
  NK_UNROLL for (int i = 0; i < kRows; ++i) {
    left[i] = reinterpret_cast<const T*>(product.patch) + product.row_offsets[row + i] +
              (kDepthwise ? columns.first : 0);
    // Hides the common base, or each step would add the two offsets anew.
    asm("" : "+r"(left[i]));
    destination[i] = reinterpret_cast<T*>(product.sums.data) +
                     (product.sum_offsets != nullptr ? product.sum_offsets[row + i]
                                                     : (row + i) * product.sums.row_stride);
  }

  const std::int64_t pace =
      kForm == Form::fetching ? ceil_div(kWidth, ceil_div(product.rows, kTileRows)) : 0;
  for (std::int64_t column = columns.first; column < columns.end(); column += kWidth) {
    Vec<T> sums[kRows][kVectors];
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = Vec<T>(T(0));
        if (!kDepthwise && j * kLanes<T> % kLine == 0)
          prefetch(destination[i], column + j * kLanes<T>);
      }
    }
    const T* panel = reinterpret_cast<const T*>(product.panels) + column * product.depth;
    std::int64_t wanted = product.next_panels + row / kTileRows * pace * product.depth;
    for (const Range& run : runs) {
      const T* right = panel + run.first * kWidth;
      const std::int32_t* offset = product.depth_offsets + run.first;
      const std::int32_t* const end = offset + run.count;
      _Pragma("GCC unroll 2") for (; offset != end; ++offset) {
        Vec<T> values[kVectors];
        NK_UNROLL for (int j = 0; j < kVectors; ++j) {
          values[j] = Vec<T>::load_unaligned(right + j * kLanes<T>);
          if constexpr (kLanes<T> == kLine) prefetch(right, (kPrefetchLines + j) * kLine);
        }
        NK_UNROLL for (int i = 0; i < kRows; ++i) {
          const T* place = left[i] + *offset;
          NK_UNROLL for (int j = 0; j < kVectors; ++j) {
            const Vec<T> factor =
                kDepthwise ? Vec<T>::load_unaligned(place + j * kLanes<T>) : Vec<T>(*place);
            sums[i][j] = multiply_add(factor, values[j], sums[i][j]);
          }
        }
        right += kWidth;
        if constexpr (kForm == Form::fetching) {
          prefetch<CacheLevel::second>(panel, wanted);
          wanted += pace;
        }
      }
    }

    // Added last, so that each block's rounding errors stay in proportion to its own sum.
    if (product.adds) {
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        NK_UNROLL for (int j = 0; j < kVectors; ++j) {
          sums[i][j] += Vec<T>::load_unaligned(destination[i] + column + j * kLanes<T>);
        }
      }
    }
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      NK_UNROLL for (int j = 0; j < kVectors; ++j) {
        sums[i][j].store_unaligned(destination[i] + column + j * kLanes<T>);
      }
      if constexpr (kDepthwise) left[i] += kWidth;
    }
  }
}

template <class T, Form kForm>
void multiply(const PatchProduct& product) {
  if (kForm == Form::plain && product.next_panels != 0) return multiply<T, Form::fetching>(product);
  constexpr int kVectors = kTileVectors<T>;
  constexpr int kHalf = kTileRows / 2;
  static constexpr auto kByShape = []<int... kShape>(std::integer_sequence<int, kShape...>) {
    return std::array{
        &multiply_strip<T, kForm, (kShape / kVectors + 1) * kHalf, kShape % kVectors + 1>...};
  }(std::make_integer_sequence<int, 2 * kVectors>());
  const std::int64_t whole = product.columns & -(kVectors * kLanes<T>);
  const std::int64_t rest = product.columns - whole;
  for (std::int64_t row = 0; row < product.rows; row += kTileRows) {
    const auto* by_width = &kByShape[product.rows - row > kHalf ? kVectors : 0];
    if (whole > 0) by_width[kVectors - 1](product, row, {0, whole});
    if (rest > 0) by_width[rest / kLanes<T> - 1](product, row, {whole, rest});
  }
}

// Sixteen registers hold four rows of this many sums, their factors and one vector of pixels.
constexpr int kNarrowColumns = 3;

template <class T, int kColumns>
void multiply_narrow_columns(const PatchProduct& given, std::int64_t column) {
  constexpr int kRows = kColumns == kNarrowColumns ? 4 : kTileRows;
  // A copy, which the stores cannot alias.
  const PatchProduct product = given;
  for (std::int64_t row = 0; row < product.rows; row += kRows) {
    const T* left[kRows];
    Vec<T> sums[kRows][kColumns];
    NK_UNROLL for (int i = 0; i < kRows; ++i) {
      left[i] = reinterpret_cast<const T*>(product.patch) + product.row_offsets[row + i];
      asm("" : "+r"(left[i]));
      NK_UNROLL for (int j = 0; j < kColumns; ++j) sums[i][j] = Vec<T>(T(0));
    }
    const T* right = reinterpret_cast<const T*>(product.panels) + column;
    NK_NO_UNROLL for (std::int64_t k = 0; k < product.depth; ++k) {
      Vec<T> factors[kColumns];
      NK_UNROLL for (int j = 0; j < kColumns; ++j) factors[j] = Vec<T>(right[j]);
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        const Vec<T> pixels = Vec<T>::load_unaligned(left[i] + product.depth_offsets[k]);
        NK_UNROLL for (int j = 0; j < kColumns; ++j) {
          sums[i][j] = multiply_add(factors[j], pixels, sums[i][j]);
        }
      }
      right += kTileVectors<T> * kLanes<T>;
    }
    const Rows<T> destination = rows_of<T>(product.sums).from(column, row * kLanes<T>);
    NK_UNROLL for (int j = 0; j < kColumns; ++j) {
      NK_UNROLL for (int i = 0; i < kRows; ++i) {
        T* place = destination[j] + i * kLanes<T>;
        if (product.adds) sums[i][j] += Vec<T>::load_unaligned(place);
        sums[i][j].store_unaligned(place);
      }
    }
  }
}

template <class T>
void multiply_narrow(const PatchProduct& product) {
  static constexpr std::array kByColumns{&multiply_narrow_columns<T, 1>,
                                         &multiply_narrow_columns<T, 2>,
                                         &multiply_narrow_columns<T, 3>};
  for (std::int64_t column = 0; column < product.columns; column += kNarrowColumns) {
    kByColumns[std::min<std::int64_t>(product.columns - column, kNarrowColumns) - 1](product,
                                                                                     column);
  }
}

template <class S>
void widen(const Tile& to, const Tile& from, std::int64_t rows, std::int64_t columns) {
  pack_rows<S>(rows_of<SumOf<S>>(to), matrix_of<const S>(from), rows, columns);
}

template <class S>
void deal(Tile to, std::int64_t panel_step, Tile from, std::int64_t rows, std::int64_t columns) {
  deal_rows<S>(rows_of<SumOf<S>>(to), panel_step, rows_of<const S>(from), rows, columns);
}

template <class S, class T = SumOf<S>>
void blend(const Blending& blending, Tile output, Tile sums, Tile bias, std::int64_t rows,
           std::int64_t columns) {
  const Epilogue<S> epilogue{blending.activation, blending.accumulate, blending.alpha.as<T>(),
                             blending.beta.as<T>()};
  epilogue.apply(matrix_of<S>(output), rows_of<T>(sums), matrix_of<const S>(bias), rows, columns);
}

template <class T>
void add_up(std::byte* sums, std::int64_t count, std::int64_t parts, std::int64_t step) {
  const Rows<T> runs = rows_of<T>({sums, step});
  for (std::int64_t part = 1; part < parts; ++part) {
    for (std::int64_t j = 0; j < count; j += kLanes<T>) {
      (Vec<T>::load_unaligned(runs[0] + j) + Vec<T>::load_unaligned(runs[part] + j))
          .store_unaligned(runs[0] + j);
    }
  }
}

template <class S, class T = SumOf<S>>
constexpr ConvolutionRoutines kRoutines{
    .microtile = {sizeof(T), kLanes<T>, kTileVectors<T> * kLanes<T>},
    .storage_size = sizeof(S),
    .multiply = multiply<T, Form::plain>,
    .multiply_depthwise = multiply<T, Form::depthwise>,
    .multiply_narrow = multiply_narrow<T>,
    .apply_stencil = apply_stencil<T>,
    .sum_stencil = sum_stencil<T>,
    .widen = widen<S>,
    .copy = widen<T>,
    .deal = deal<S>,
    .blend = blend<S>,
    .add_up = add_up<T>,
    .winograd = &kWinograd,
};

}  // namespace

const ConvolutionRoutines& find_convolution(DType dtype) {
  // The rest of conv/ tells sums of float from sums of double by their size.
  return *visit_as<BFloat16, Float16, float, double>(
      "conv2d on the cpu", dtype, []<class T>(std::type_identity<T>) { return &kRoutines<T>; });
}

}  // namespace nk::cpu::NK_ISA
