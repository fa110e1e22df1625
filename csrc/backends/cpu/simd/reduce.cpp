#include <algorithm>
#include <array>
#include <concepts>
#include <type_traits>

#include "backends/cpu/rules.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/folding.h"
#include "backends/cpu/simd/positions.h"
#include "backends/cpu/simd/reduced_tiles.h"
#include "backends/cpu/simd/vector.h"
#include "core/support/error.h"

// Every reduction but the float sums.
namespace nk::cpu::NK_ISA {
namespace {

// Folds kRuns runs, `stride` apart. Each gives what it would alone.
template <class Rule, int kRuns, class T>
[[gnu::always_inline]] inline std::array<T, kRuns> fold_runs(const T* data, std::int64_t stride,
                                                             std::int64_t count) {
  using V = Native<T>;
  constexpr std::int64_t kLanes = kNativeLanes<T>;
  const auto at = [&](int run, std::int64_t i) { return load_as<V>(data + run * stride + i); };
  std::array<T, kRuns> totals;
  totals.fill(Rule::kIdentity);
  std::int64_t i = 0;
  if (count >= kLanes) {
    V folded[kRuns];
    for (V& vector : folded) vector = V{} + Rule::kIdentity;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
#pragma GCC unroll 4
      for (int run = 0; run < kRuns; ++run) {
        prefetch_after_four(data + run * stride + i);
        const V front = Rule::combine(at(run, i), at(run, i + kLanes));
        const V back = Rule::combine(at(run, i + 2 * kLanes), at(run, i + 3 * kLanes));
        folded[run] = Rule::combine(Rule::combine(front, back), folded[run]);
      }
    }
    for (; i + kLanes <= count; i += kLanes) {
      for (int run = 0; run < kRuns; ++run) folded[run] = Rule::combine(at(run, i), folded[run]);
    }
    for (int run = 0; run < kRuns; ++run) {
      totals[run] = fold_lanes<T>(folded[run], [](auto a, auto b) { return Rule::combine(a, b); });
    }
  }
  for (std::int64_t rest = count % kLanes; rest > 0; --rest) {
    for (int run = 0; run < kRuns; ++run) {
      totals[run] = static_cast<T>(Rule::combine(totals[run], data[run * stride + count - rest]));
    }
  }
  return totals;
}

template <class Rule, class T>
[[gnu::noinline]] T fold_one_run(const T* data, std::int64_t count) {
  return fold_runs<Rule, 1>(data, 0, count)[0];
}

template <class Rule>
constexpr bool kIsFloatExtreme = false;
template <std::floating_point T, bool kIsMax>
constexpr bool kIsFloatExtreme<ExtremeRule<T, kIsMax>> = true;

// The same for extremes of at least four vectors of floats. Minding NaN would triple the work, so a
// sum looks out for it instead, and only then is a run folded again.
template <class Rule, int kRuns, class T>
[[gnu::always_inline]] inline std::array<T, kRuns> fold_extremes(const T* data, std::int64_t stride,
                                                                 std::int64_t count) {
  using V = Native<T>;
  constexpr std::int64_t kGroup = 4 * kNativeLanes<T>;
  V best[kRuns];
  V sums[kRuns]{};
  for (V& vector : best) vector = V{} + Rule::kIdentity;
  for (std::int64_t done = 0; done < count; done += kGroup) {
#pragma GCC unroll 4
    for (int run = 0; run < kRuns; ++run) {
      // The last group overlaps the one before.
      const T* group = data + run * stride + std::min(done, count - kGroup);
      const auto at = [group](int i) { return load_as<V>(group + i * kNativeLanes<T>); };
      prefetch_after_four(group);
      const V top = Rule::better(Rule::better(at(0), at(1)), Rule::better(at(2), at(3)));
      best[run] = Rule::better(top, best[run]);
      sums[run] += (at(0) + at(1)) + (at(2) + at(3));
    }
  }
  std::array<T, kRuns> totals;
#pragma GCC unroll 4
  for (int run = 0; run < kRuns; ++run) {
    totals[run] = xsimd::any(xsimd::isnan(Vec<T>(sums[run])))
                      ? fold_one_run<Rule>(data + run * stride, count)
                      : fold_lanes<T>(best[run], [](auto a, auto b) { return Rule::better(a, b); });
  }
  return totals;
}

template <class T, class Rule>
struct Values {
  static void start(Partials partials, std::int64_t count) {
    std::fill_n(partials.field<T>(0), count, Rule::kIdentity);
  }

  // X is T or a vector of it.
  template <class X>
  static void absorb(Partials partials, std::int64_t i, X value) {
    T* total = partials.field<T>(0) + i;
    store_to(total, static_cast<X>(Rule::combine(load_as<X>(total), value)));
  }

  // For extremes, which keep their first NaN.
  static bool is_settled(Partials partials, std::int64_t i) {
    return partials.field<T>(0)[i] != partials.field<T>(0)[i];
  }

  template <int kStreams>
  static void fold(Partials partials, Tile tile, const Streams& streams) {
    const T* data = element_at<T>(tile, streams.row, streams.column);
    const std::int64_t stride = streams.row_gap * tile.row_stride + streams.column_gap;
    for (std::int64_t run = 0; run < streams.length; run += kRunOfColumns<T>) {
      const std::int64_t count = std::min(kRunOfColumns<T>, streams.length - run);
      std::array<T, kStreams> totals;
      if constexpr (!kIsFloatExtreme<Rule>) {
        totals = fold_runs<Rule, kStreams>(data + run, stride, count);
      } else if (streams.row_gap == 0 && is_settled(partials, streams.row)) {
        return;
      } else if (count >= 4 * kNativeLanes<T>) {
        totals = fold_extremes<Rule, kStreams>(data + run, stride, count);
      } else {
        for (int i = 0; i < kStreams; ++i)
          totals[i] = fold_one_run<Rule>(data + run + i * stride, count);
      }
      for (int i = 0; i < kStreams; ++i) {
        absorb(partials, streams.row + i * streams.row_gap, totals[i]);
      }
    }
  }

  static void fold_rows(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                        std::int64_t columns, std::int64_t) {
    // For integers, the extra code is not worth its size.
    constexpr int kStreams = std::is_floating_point_v<T> ? 4 : 1;
    const Tile tile = tiles[0];
    each_stream<T, kStreams>(
        rows, columns, [&](const Streams& many) { fold<kStreams>(partials, tile, many); },
        [&](const Streams& one) { fold<1>(partials, tile, one); });
  }

  static void fold_columns(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                           std::int64_t columns, std::int64_t, std::int64_t) {
    for (std::int64_t index = 0; index < ceil_div(rows, kRunOfRows); ++index) {
      const RunOfRows run(index, rows);
      const T* data = element_at<T>(tiles[0], run.first, 0);
      const std::int64_t stride = run.gap * tiles[0].row_stride;
      each_column<T>(columns, [&]<class X>(X, std::int64_t i) {
        X value = load_as<X>(data + i);
        const auto fold_down = [&](std::int64_t count) {
          for (std::int64_t row = 1; row < count; ++row) {
            value = static_cast<X>(Rule::combine(load_as<X>(data + row * stride + i), value));
          }
        };
        // A count that the compiler knows is unrolled.
        run.count == kRunOfRows && !std::is_same_v<X, T> ? fold_down(kRunOfRows)
                                                         : fold_down(run.count);
        absorb(partials, i, value);
      });
    }
  }

  static void merge(Partials partials, Partials others, std::int64_t first, std::int64_t count,
                    std::int64_t) {
    each_column<T>(count, [&]<class X>(X, std::int64_t i) {
      absorb(partials, i, load_as<X>(others.field<T>(0) + first + i));
    });
  }

  // Extremes allow a row's last vector to overlap the one before, and any order.
  static void fold_whole(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                         std::int64_t columns) {
    using V = Native<T>;
    constexpr std::int64_t kLanes = kNativeLanes<T>;
    V folded = V{} + Rule::kIdentity;
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* data = element_at<T>(tiles[0], row, 0);
      V front = load_as<V>(data);
      V back = load_as<V>(data + columns - kLanes);
      std::int64_t i = kLanes;
      for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
        front = Rule::combine(load_as<V>(data + i), front);
        back = Rule::combine(load_as<V>(data + i + kLanes), back);
      }
      if (i + kLanes < columns) front = Rule::combine(load_as<V>(data + i), front);
      folded = Rule::combine(Rule::combine(front, back), folded);
    }
    absorb(partials, 0, fold_lanes<T>(folded, [](auto a, auto b) { return Rule::combine(a, b); }));
  }

  static Reducer reducer() {
    Reducer reducer{1, start, fold_rows, fold_columns, merge};
    if constexpr (kIsFloatExtreme<Rule>) {
      reducer.fold_whole = fold_whole;
      reducer.is_settled = is_settled;
    }
    return reducer;
  }
};

template <class T>
Reducer extreme_reducer(Reduction reduction) {
  switch (reduction) {
    case Reduction::max: return Values<T, ExtremeRule<T, true>>::reducer();
    case Reduction::min: return Values<T, ExtremeRule<T, false>>::reducer();
    case Reduction::argmax: return Positions<T, ExtremeRule<T, true>>::reducer();
    case Reduction::argmin: return Positions<T, ExtremeRule<T, false>>::reducer();
    default: fail<UnsupportedError>("this reduction cannot accumulate in ", kDTypeOf<T>);
  }
}

// Sums and products are done in Wrapping, so that signed integers cannot overflow.
template <class T, class Wrapping = T>
Reducer reducer_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum:
      if constexpr (std::is_floating_point_v<T>) {
        return find_sum(Summand::value, kDTypeOf<T>);
      } else {
        return Values<Wrapping, AddRule<Wrapping>>::reducer();
      }
    case Reduction::prod: return Values<Wrapping, MultiplyRule<Wrapping>>::reducer();
    default: return extreme_reducer<T>(reduction);
  }
}

}  // namespace

Reducer find_reducer(Reduction reduction, DType dtype) {
  switch (dtype) {
    case DType::int32: return reducer_of<std::int32_t, std::uint32_t>(reduction);
    case DType::int64: return reducer_of<std::int64_t, std::uint64_t>(reduction);
    case DType::uint32: return reducer_of<std::uint32_t>(reduction);
    case DType::uint64: return reducer_of<std::uint64_t>(reduction);
    case DType::float32: return reducer_of<float>(reduction);
    case DType::float64: return reducer_of<double>(reduction);
    case DType::bool_:
    case DType::uint8: return extreme_reducer<std::uint8_t>(reduction);
    case DType::int8: return extreme_reducer<std::int8_t>(reduction);
    case DType::uint16: return extreme_reducer<std::uint16_t>(reduction);
    case DType::int16: return extreme_reducer<std::int16_t>(reduction);
    default: fail<UnsupportedError>("this reduction cannot accumulate in ", dtype);
  }
}

}  // namespace nk::cpu::NK_ISA
