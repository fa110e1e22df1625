#include <algorithm>
#include <array>
#include <functional>

#include "backends/cpu/rules.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/folding.h"

// Sums and extremes of float rows that are in the cache, where the time goes to arithmetic and not
// to memory. So unlike the reducers, these take one row at a time and keep no partials.
namespace nk::cpu::NK_ISA {
namespace {

// Calls take(i, column) for each whole vector from `first` to `end`, with four values of i in turn.
template <class T>
void each_row_vector(std::int64_t first, std::int64_t end, auto take) {
  constexpr std::int64_t kLanes = kNativeLanes<T>;
  for (; first + 4 * kLanes <= end; first += 4 * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) take(i, first + i * kLanes);
  }
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    if (first + (i + 1) * kLanes <= end) take(i, first + i * kLanes);
  }
}

// `term(X{}, column)` gives a T, or a vector of them.
template <class T>
T sum_of_row(std::int64_t count, auto term) {
  using V = Native<T>;
  constexpr std::int64_t kLanes = kNativeLanes<T>;
  if (count < kLanes) {
    T total = 0;
    for (std::int64_t column = 0; column < count; ++column) total += term(T{}, column);
    return total;
  }
  // The last vector overlaps the one before it.
  static constexpr std::array<T, 16> kIndices{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto is_new = load_as<V>(kIndices.data()) >= static_cast<T>(kLanes - count % kLanes);
  V total = is_new ? term(V{}, count - kLanes) : V{};
  for (std::int64_t done = 0; done < count; done += kRunOfColumns<T>) {
    V sums[4]{};
    each_row_vector<T>(done, std::min(done + kRunOfColumns<T>, count),
                       [&](int i, std::int64_t column) { sums[i] += term(V{}, column); });
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  return fold_lanes<T>(total, std::plus{});
}

// Minding NaN would triple the work, so a sum looks out for it instead.
template <class Rule, class T>
T extreme_of_row(const T* row, std::int64_t count) {
  using V = Native<T>;
  if (count >= kNativeLanes<T>) {
    const V last = load_as<V>(row + count - kNativeLanes<T>);
    V best[4]{last, last, last, last};
    V sums[4]{last};
    each_row_vector<T>(0, count, [&](int i, std::int64_t column) {
      const V x = load_as<V>(row + column);
      best[i] = Rule::better(best[i], x);
      sums[i] += x;
    });
    const auto better = [](auto a, auto b) { return Rule::better(a, b); };
    const T sum = fold_lanes<T>((sums[0] + sums[1]) + (sums[2] + sums[3]), std::plus{});
    if (sum == sum) [[likely]]
      return fold_lanes<T>(better(better(best[0], best[1]), better(best[2], best[3])), better);
  }
  T extreme = row[0];
  for (std::int64_t i = 1; i < count; ++i) extreme = Rule::combine(extreme, row[i]);
  return extreme;
}

template <class T>
const T* row_of_factor(const RowFactor& factor, std::int64_t row) {
  return reinterpret_cast<const T*>(factor.tile.data) + row * factor.tile.row_stride;
}

template <class T>
T centre_of_factor(const RowFactor& factor, std::int64_t row) {
  return factor.centres == nullptr ? T{} : reinterpret_cast<const T*>(factor.centres)[row];
}

template <class Rule, class T>
[[gnu::flatten]] void fold_cached_rows(std::byte* totals, const std::array<RowFactor, 2>& factors,
                                       std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    T& total = reinterpret_cast<T*>(totals)[row];
    const T* x = row_of_factor<T>(factors[0], row);
    if constexpr (std::is_same_v<Rule, AddRule<T>>) {
      total +=
          sum_of_row<T>(columns, [x]<class X>(X, std::int64_t i) { return load_as<X>(x + i); });
    } else {
      total = Rule::combine(total, extreme_of_row<Rule>(x, columns));
    }
  }
}

template <class T>
[[gnu::flatten]] void sum_cached_products(std::byte* totals,
                                          const std::array<RowFactor, 2>& factors,
                                          std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* x = row_of_factor<T>(factors[0], row);
    const T* y = row_of_factor<T>(factors[1], row);
    const T x_centre = centre_of_factor<T>(factors[0], row);
    const T y_centre = centre_of_factor<T>(factors[1], row);
    reinterpret_cast<T*>(totals)[row] += sum_of_row<T>(columns, [=]<class X>(X, std::int64_t i) {
      return (load_as<X>(x + i) - x_centre) * (load_as<X>(y + i) - y_centre);
    });
  }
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
