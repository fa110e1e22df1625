#include <algorithm>
#include <array>
#include <functional>
#include <type_traits>

#include "backends/cpu/rules.h"
#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/folding.h"
#include "core/support/error.h"

// Every reduction but the float sums.
namespace nk::cpu::NK_ISA {
namespace {

bool any(auto mask) {
  return fold_lanes<std::uint64_t>(load_as<Native<std::uint64_t>>(&mask), std::bit_or{}) != 0;
}

template <class T>
const T* element_at(Tile tile, std::int64_t row, std::int64_t column) {
  return reinterpret_cast<const T*>(tile.data) + row * tile.row_stride + column;
}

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

template <class Folds, class T>
void fold_rows(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
               std::int64_t columns, std::int64_t first) {
  // For integers, the extra code is not worth its size.
  constexpr int kStreams = std::is_floating_point_v<T> ? 4 : 1;
  const Tile tile = tiles[0];
  each_stream<T, kStreams>(
      rows, columns,
      [&](const Streams& many) { Folds::template fold<kStreams>(partials, tile, many, first); },
      [&](const Streams& one) { Folds::template fold<1>(partials, tile, one, first); });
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

  template <int kStreams>
  static void fold(Partials partials, Tile tile, const Streams& streams, std::int64_t) {
    const T* data = element_at<T>(tile, streams.row, streams.column);
    const std::int64_t stride = streams.row_gap * tile.row_stride + streams.column_gap;
    for (std::int64_t run = 0; run < streams.length; run += kRunOfColumns<T>) {
      const auto totals = fold_runs<Rule, kStreams>(
          data + run, stride, std::min(kRunOfColumns<T>, streams.length - run));
      for (int i = 0; i < kStreams; ++i) {
        absorb(partials, streams.row + i * streams.row_gap, totals[i]);
      }
    }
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
    Reducer reducer{1, start, fold_rows<Values, T>, fold_columns, merge};
    if constexpr (std::is_floating_point_v<T> && requires { Rule::kHighest; })
      reducer.fold_whole = fold_whole;
    return reducer;
  }
};

template <class T, class Rule>
struct Positions {
  static std::int64_t* positions(Partials partials) { return partials.field<std::int64_t>(0); }
  static T* values(Partials partials) { return partials.field<T>(1); }

  static void start(Partials partials, std::int64_t count) {
    std::fill_n(positions(partials), count, 0);
    std::fill_n(values(partials), count, Rule::kIdentity);
  }

  // The first place of a run's extreme, which is a NaN if the run has one.
  static std::int64_t find(const T* data, std::int64_t count, T wanted) {
    constexpr std::int64_t kLanes = kNativeLanes<T>;
    const auto matches = [&](auto value) { return (value == wanted) | (value != value); };
    const auto at = [&](std::int64_t i) { return matches(load_as<Native<T>>(data + i)); };
    std::int64_t i = 0;
    while (i + 4 * kLanes <= count &&
           !any(at(i) | at(i + kLanes) | at(i + 2 * kLanes) | at(i + 3 * kLanes))) {
      i += 4 * kLanes;
    }
    while (i + kLanes <= count && !any(at(i))) i += kLanes;
    while (i + 1 < count && !matches(data[i])) ++i;
    return i;
  }

  // Finds each stream's best run first, and then the place in that run alone.
  template <int kStreams>
  static void fold(Partials partials, Tile tile, const Streams& streams, std::int64_t first) {
    // Shorter than a sum's, since one is searched again.
    constexpr std::int64_t kRun = kRunOfColumns<T> / 2;
    const T* data = element_at<T>(tile, streams.row, streams.column);
    const std::int64_t stride = streams.row_gap * tile.row_stride + streams.column_gap;
    std::array<T, kStreams> best;
    best.fill(Rule::kIdentity);
    std::array<std::int64_t, kStreams> best_run{};
    for (std::int64_t run = 0; run < streams.length; run += kRun) {
      const auto extremes =
          fold_runs<Rule, kStreams>(data + run, stride, std::min(kRun, streams.length - run));
      for (int i = 0; i < kStreams; ++i) {
        const std::int64_t wins = Rule::beats(extremes[i], best[i]);
        best_run[i] += wins * (run - best_run[i]);
        best[i] = Rule::combine(extremes[i], best[i]);
      }
    }
    for (int i = 0; i < kStreams; ++i) {
      const std::int64_t row = streams.row + i * streams.row_gap;
      if (!Rule::beats(best[i], values(partials)[row])) continue;
      values(partials)[row] = best[i];
      positions(partials)[row] =
          first + streams.column + i * streams.column_gap + best_run[i] +
          find(data + i * stride + best_run[i], streams.length - best_run[i], best[i]);
    }
  }

  // Each column's extreme among `count` rows, and the first such row's number.
  template <class X>
  [[gnu::always_inline]] static std::pair<X, X> best_of_run(
      const T* data, std::int64_t stride, std::int64_t count,
      const std::array<T, kRunOfRows>& numbers) {
    if constexpr (!std::is_same_v<X, T>) {
      // Minding NaN doubles the work, so a sum looks out for it instead.
      if (count == kRunOfRows) {
        X value = load_as<X>(data);
        X number = numbers[0] - X{};
        X sum = value;
#pragma GCC unroll 8
        for (std::int64_t row = 1; row < kRunOfRows; ++row) {
          const X seen = load_as<X>(data + row * stride);
          number = Rule::exceeds(seen, value) ? numbers[row] - X{} : number;
          value = Rule::better(value, seen);
          if constexpr (std::is_floating_point_v<T>) sum += seen;
        }
        if (!any(sum != sum)) [[likely]]
          return {value, number};
      }
    }
    X value = load_as<X>(data);
    X number = numbers[0] - X{};
    for (std::int64_t row = 1; row < count; ++row) {
      const X seen = load_as<X>(data + row * stride);
      const auto wins = Rule::beats(seen, value);
      value = wins ? seen : value;
      number = wins ? numbers[row] - X{} : number;
    }
    return {value, number};
  }

  // Within a tile, rows are numbered in T, which lets them share the values' masks. A tile has too
  // few rows for that to round.
  static void fold_columns(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                           std::int64_t columns, std::int64_t first, std::int64_t step) {
    const Workspace workspace(partials.field_bytes);
    T* best_rows = reinterpret_cast<T*>(workspace.data());
    // Row r is r + 1, so that 0 is an earlier tile, which wins its ties.
    std::fill_n(best_rows, columns, 0);
    for (std::int64_t index = 0; index < ceil_div(rows, kRunOfRows); ++index) {
      const RunOfRows run(index, rows);
      const T* data = element_at<T>(tiles[0], run.first, 0);
      const std::int64_t stride = run.gap * tiles[0].row_stride;
      std::array<T, kRunOfRows> numbers;
      for (int i = 0; i < kRunOfRows; ++i) numbers[i] = static_cast<T>(run.first + i * run.gap + 1);
      each_column<T>(columns, [&]<class X>(X, std::int64_t i) {
        const auto [value, number] = best_of_run<X>(data + i, stride, run.count, numbers);
        const X old = load_as<X>(values(partials) + i);
        const X old_number = load_as<X>(best_rows + i);
        const auto wins =
            Rule::beats(value, old) | ((Rule::beats(old, value) == 0) & (number < old_number));
        store_to<X>(values(partials) + i, wins ? value : old);
        store_to<X>(best_rows + i, wins ? number : old_number);
      });
    }
    for (std::int64_t i = 0; i < columns; ++i) {
      const auto number = static_cast<std::int32_t>(best_rows[i]);
      std::int64_t& position = positions(partials)[i];
      position ^= (position ^ (first + (number - 1) * step)) & -std::int64_t{number != 0};
    }
  }

  static void merge(Partials partials, Partials others, std::int64_t first, std::int64_t count,
                    std::int64_t shift) {
#pragma GCC ivdep
    for (std::int64_t i = 0; i < count; ++i) {
      const T value = values(others)[first + i];
      const T old = values(partials)[i];
      const std::int64_t theirs = positions(others)[first + i] + shift;
      std::int64_t& position = positions(partials)[i];
      // No branch, since the winner is as good as random.
      const std::int64_t wins =
          Rule::beats(value, old) | ((Rule::beats(old, value) == 0) & (theirs < position));
      position ^= (position ^ theirs) & -wins;
      values(partials)[i] = Rule::combine(value, old);
    }
  }

  static Reducer reducer() {
    Reducer reducer{2, start, fold_rows<Positions, T>, nullptr, merge};
    if constexpr (sizeof(T) >= 4) reducer.fold_columns = fold_columns;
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
