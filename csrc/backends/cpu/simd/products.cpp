#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/prefetch.h"
#include "backends/cpu/simd/totals.h"
#include "core/dtype_visit.h"

// Sums of the products of two rows, real or complex. A complex row is taken as its parts, so one
// sum holds the products of like parts, and another those of unlike ones.
namespace nk::cpu::NK_ISA {
namespace {

// Steps are in parts.
template <class T>
struct FactorRun {
  const T* data;
  std::int64_t step;
};

template <class V, std::size_t... kLane>
V with_parts_swapped(V x, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(x, x, (kLane ^ 1)...);
}

// X is one number or a vector of them, and a step is taken after each.
template <class X, std::size_t kParts, class T>
std::array<X, kParts> sum_of_products(FactorRun<T> a, FactorRun<T> b, std::int64_t steps) {
  constexpr int kChains = 4;
  X sums[kChains][kParts]{};
  const auto take = [&](int chain) {
    // Whole vectors keep the load ports too busy to prefetch.
    if (sizeof(X) < sizeof(Native<T>) && chain == 0) {
      prefetch_stream(a.data);
      prefetch_stream(b.data);
    }
    const X x = load_as<X>(a.data);
    const X y = load_as<X>(b.data);
    sums[chain][0] += x * y;
    if constexpr (kParts == 2)
      sums[chain][1] += x * with_parts_swapped(y, std::make_index_sequence<sizeof y / sizeof(T)>());
    a.data += a.step;
    b.data += b.step;
  };
  for (; steps >= kChains; steps -= kChains) {
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain) take(chain);
  }
#pragma GCC unroll 1
  for (; steps > 0; --steps) take(0);
  std::array<X, kParts> totals;
  for (std::size_t i = 0; i < kParts; ++i)
    totals[i] = (sums[0][i] + sums[1][i]) + (sums[2][i] + sums[3][i]);
  return totals;
}

// Adds up the numbers in a vector.
template <class Number, class T, int kBytes = kNativeBytes>
Number sum_of_numbers(Native<T, kBytes> vector) {
  if constexpr (sizeof(Number) == kBytes) {
    return std::bit_cast<Number>(vector);
  } else {
    constexpr std::size_t kHalf = kBytes / 2 / sizeof(T);
    constexpr auto kEachLane = std::make_index_sequence<kHalf>();
    return sum_of_numbers<Number, T, kBytes / 2>(some_lanes<0>(vector, kEachLane) +
                                                 some_lanes<kHalf>(vector, kEachLane));
  }
}

template <class T, std::size_t kParts>
[[gnu::flatten, gnu::noinline]] void fold_product_rows(Partials partials, const ReducedTiles& tiles,
                                                       std::int64_t rows, std::int64_t columns,
                                                       T sign) {
  using Number = std::conditional_t<kParts == 1, T, Native<T, 2 * sizeof(T)>>;
  constexpr std::int64_t kWidth = kParts;
  constexpr std::int64_t kPerVector = kNativeLanes<T> / kWidth;
  constexpr std::int64_t kStepsPerRun = 256;
  const bool is_dense = tiles[0].column_stride == 1 && tiles[1].column_stride == 1;
  const std::int64_t run = kStepsPerRun * (is_dense ? kPerVector : 1);
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto from = [&](const Tile& tile, std::int64_t column, std::int64_t step) {
      const std::int64_t offset = row * tile.row_stride + column * tile.column_stride;
      return FactorRun<T>{reinterpret_cast<const T*>(tile.data) + kWidth * offset,
                          kWidth * step * tile.column_stride};
    };
    for (std::int64_t first = 0; first < columns; first += run) {
      const std::int64_t end = std::min(first + run, columns);
      const std::int64_t vectors = is_dense ? (end - first) / kPerVector : 0;
      const std::int64_t rest = first + vectors * kPerVector;
      auto sums = sum_of_products<Number, kParts>(from(tiles[0], rest, 1), from(tiles[1], rest, 1),
                                                  end - rest);
      if (vectors > 0) {
        const auto wide = sum_of_products<Native<T>, kParts>(
            from(tiles[0], first, kPerVector), from(tiles[1], first, kPerVector), vectors);
        for (std::size_t i = 0; i < kParts; ++i) sums[i] += sum_of_numbers<Number, T>(wide[i]);
      }
      if constexpr (kParts == 1) {
        Totals<T, 1>::add(partials, 0, row, sums[0]);
      } else {
        Totals<T, 2>::add(partials, 0, row, sums[0][0] - sign * sums[0][1]);
        Totals<T, 2>::add(partials, 1, row, sums[1][0] + sign * sums[1][1]);
      }
    }
  }
}

// `kSign` is that of the first factor's imaginary part.
template <class T, std::size_t kParts, int kSign>
void fold_products(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                   std::int64_t columns, std::int64_t) {
  fold_product_rows<T, kParts>(partials, tiles, rows, columns, kSign);
}

template <class T>
Reducer product_reducer(Summand summand) {
  const bool is_real = summand == Summand::product;
  const Reducer sum = find_sum(is_real ? Summand::value : Summand::parts, kDTypeOf<T>);
  const auto fold = is_real                               ? fold_products<T, 1, 1>
                    : summand == Summand::complex_product ? fold_products<T, 2, 1>
                                                          : fold_products<T, 2, -1>;
  return {sum.fields, sum.start, fold, nullptr, sum.merge, sum.finish};
}

}  // namespace

Reducer find_product_sum(Summand summand, DType dtype) {
  return dtype == DType::float32 ? product_reducer<float>(summand)
                                 : product_reducer<double>(summand);
}

}  // namespace nk::cpu::NK_ISA
