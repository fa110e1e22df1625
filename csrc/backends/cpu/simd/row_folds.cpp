#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/rules.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/folding.h"
#include "backends/cpu/simd/primitives.h"
#include "backends/cpu/simd/reduced_tiles.h"

// Sums and extremes of float rows that are short or in the cache, where the time goes to arithmetic
// and not to memory. So unlike the reducers, these keep no partials: each row is folded to one
// vector, and a vector's worth of those are then folded together.
namespace nk::cpu::NK_ISA {
namespace {

// Calls take(i, column) for each whole vector from `first` to `end`, with four values of i in turn.
template <class T>
void each_row_vector(std::int64_t first, std::int64_t end, auto take) {
  constexpr std::int64_t kStep = kNativeLanes<T>;
  for (; first + 4 * kStep <= end; first += 4 * kStep) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) take(i, first + i * kStep);
  }
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    if (first + (i + 1) * kStep <= end) take(i, first + i * kStep);
  }
}

// The elements of a row that come after its last whole vector.
template <class T>
struct RowTail {
  using V = Native<T>;

  explicit RowTail(std::int64_t columns)
      : count(columns % kNativeLanes<T>), first(columns - count) {}

  V load(const T* row) const { return std::bit_cast<V>(load_first(row + first, count)); }
  // With `other` in the lanes past the end.
  V or_else(V values, T other) const {
    return load_as<V>(kLaneNumbers<T>.data()) < static_cast<T>(count) ? values : other - V{};
  }

  std::int64_t count;
  std::int64_t first;
};

// `term(load)` gives a vector of terms, where `load(row)` gives that vector of a row.
template <class T>
Native<T> sums_of_row(const RowTail<T>& tail, auto term) {
  using V = Native<T>;
  V total{};
  if (tail.count > 0) total = tail.or_else(term([&](const T* row) { return tail.load(row); }), 0);
  for (std::int64_t done = 0; done < tail.first; done += kRunOfColumns<T>) {
    V sums[4]{};
    each_row_vector<T>(done, std::min(done + kRunOfColumns<T>, tail.first),
                       [&](int i, std::int64_t column) {
                         sums[i] += term([=](const T* row) { return load_as<V>(row + column); });
                       });
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  return total;
}

// Minding NaN would triple the work, so a sum looks out for it instead.
template <class Rule, class T>
Native<T> extremes_of_row(const RowTail<T>& tail, const T* row) {
  using V = Native<T>;
  const V start = tail.count > 0 ? tail.or_else(tail.load(row), row[0]) : load_as<V>(row);
  if (tail.first == 0) return start;
  V best[4]{start, start, start, start};
  V sums[4]{start};
  each_row_vector<T>(0, tail.first, [&](int i, std::int64_t column) {
    const V x = load_as<V>(row + column);
    best[i] = Rule::better(best[i], x);
    sums[i] += x;
  });
  if (!xsimd::any(xsimd::isnan(std::bit_cast<Vec<T>>((sums[0] + sums[1]) + (sums[2] + sums[3])))))
      [[likely]] {
    return Rule::better(Rule::better(best[0], best[1]), Rule::better(best[2], best[3]));
  }
  V extremes = start;
  for (std::int64_t column = 0; column < tail.first; column += kNativeLanes<T>)
    extremes = Rule::combine(extremes, load_as<V>(row + column));
  return extremes;
}

// Folds the lanes of `of_row(i)` into total i. A row's result does not depend on its place.
template <class Rule, class T>
void fold_row_vectors(std::byte* totals, std::int64_t rows, auto of_row) {
  using V = Native<T>;
  constexpr std::int64_t kBatch = kNativeLanes<T>;
  constexpr auto kAllLanes = std::make_index_sequence<kBatch>();
  for (std::int64_t first = 0; first < rows; first += kBatch) {
    const std::int64_t count = std::min(kBatch, rows - first);
    V vectors[kBatch];
#pragma GCC unroll 1
    for (std::int64_t i = 0; i < kBatch; ++i) vectors[i] = i < count ? of_row(first + i) : V{};
#pragma GCC unroll 4
    for (std::int64_t half = kBatch / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (std::int64_t i = 0; i < half; ++i) {
        const V a = vectors[2 * i];
        const V b = vectors[2 * i + 1];
        vectors[i] =
            Rule::combine(deinterleave<0>(a, b, kAllLanes), deinterleave<1>(a, b, kAllLanes));
      }
    }
    T* place = reinterpret_cast<T*>(totals) + first;
    store_to<V>(place, Rule::combine(load_as<V>(place), vectors[0]));
  }
}

template <class T>
T centre_of_factor(const RowFactor& factor, std::int64_t row) {
  return factor.centres == nullptr ? T{} : reinterpret_cast<const T*>(factor.centres)[row];
}

template <class Rule, class T>
[[gnu::flatten]] void fold_cached_rows(std::byte* totals, const std::array<RowFactor, 2>& factors,
                                       std::int64_t rows, std::int64_t columns) {
  const RowTail<T> tail(columns);
  fold_row_vectors<Rule, T>(totals, rows, [&, factor = factors[0]](std::int64_t row) {
    const T* x = element_at<T>(factor.tile, row, 0);
    if constexpr (std::is_same_v<Rule, AddRule<T>>) {
      return sums_of_row(tail, [x](auto load) { return load(x); });
    } else {
      return extremes_of_row<Rule>(tail, x);
    }
  });
}

template <class T>
[[gnu::flatten]] void sum_cached_products(std::byte* totals,
                                          const std::array<RowFactor, 2>& factors,
                                          std::int64_t rows, std::int64_t columns) {
  const RowTail<T> tail(columns);
  fold_row_vectors<AddRule<T>, T>(totals, rows, [&, factors](std::int64_t row) {
    const T* x = element_at<T>(factors[0].tile, row, 0);
    const T* y = element_at<T>(factors[1].tile, row, 0);
    const T x_centre = centre_of_factor<T>(factors[0], row);
    const T y_centre = centre_of_factor<T>(factors[1], row);
    return sums_of_row(tail,
                       [=](auto load) { return (load(x) - x_centre) * (load(y) - y_centre); });
  });
}

template <class T>
RowFold row_fold_of(Reduction reduction, bool of_products) {
  if (of_products) return reduction == Reduction::sum ? sum_cached_products<T> : nullptr;
  switch (reduction) {
    case Reduction::sum: return fold_cached_rows<AddRule<T>, T>;
    case Reduction::max: return fold_cached_rows<ExtremeRule<T, true>, T>;
    case Reduction::min: return fold_cached_rows<ExtremeRule<T, false>, T>;
    default: return nullptr;
  }
}

}  // namespace

RowFold find_row_fold(Reduction reduction, DType dtype, bool of_products) {
  if (dtype == DType::float32) return row_fold_of<float>(reduction, of_products);
  return dtype == DType::float64 ? row_fold_of<double>(reduction, of_products) : nullptr;
}

}  // namespace nk::cpu::NK_ISA
