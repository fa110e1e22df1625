#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "core/error.h"

namespace nk::cpu::NK_ISA {
namespace {

// Each rule's functions take scalars or vectors.
template <class T>
struct Sum {
  static constexpr T kIdentity = 0;
  static auto combine(auto a, auto b) { return a + b; }
};

template <class T>
struct Product {
  static constexpr T kIdentity = 1;
  static auto combine(auto a, auto b) { return a * b; }
};

template <class T, bool kIsMax>
struct Extreme {
  using Limits = std::numeric_limits<T>;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr T kIdentity = kIsMax ? kLowest : kHighest;

  template <class V>
  static V combine(V a, V b) {
    const V better = kIsMax ? (a > b ? a : b) : (a < b ? a : b);
    return a != a ? a : better;
  }
  // NaN beats all but NaN.
  static auto beats(auto a, auto b) { return (kIsMax ? !(a <= b) : !(a >= b)) & (b == b); }
};

template <class Rule, class T, int kBytes>
T fold_lanes(Native<T, kBytes> vector) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    return static_cast<T>(Rule::combine(vector[0], vector[1]));
  } else {
    using Half = Native<T, kBytes / 2>;
    const auto* bytes = reinterpret_cast<const std::byte*>(&vector);
    return fold_lanes<Rule, T, kBytes / 2>(
        Rule::combine(load_as<Half>(bytes), load_as<Half>(bytes + kBytes / 2)));
  }
}

struct Either {
  static auto combine(auto a, auto b) { return a | b; }
};

bool any(auto mask) {
  return fold_lanes<Either, std::uint64_t, kNativeBytes>(load_as<Native<std::uint64_t>>(&mask)) !=
         0;
}

// Runs of values are folded in registers, a few to each lane, and only then into a partial. A float
// sum's partial carries its rounding error, so that the error does not grow with the length.
template <class T, class Rule, bool kGivesPosition = false>
struct Folds {
  using V = Native<T>;
  static constexpr std::int64_t kLanes = sizeof(V) / sizeof(T);
  static constexpr bool kIsCompensated =
      std::is_floating_point_v<T> && std::is_same_v<Rule, Sum<T>>;
  static constexpr std::int64_t kRunOfColumns = 128 * kLanes;
  static constexpr std::int64_t kRunOfRows = 8;
  // Memory delivers more when it is read at several places at once.
  static constexpr int kStreams = 4;
  static constexpr bool kReadsStreams = std::is_floating_point_v<T> && !kGivesPosition;
  static constexpr std::int64_t kLongRow = 1 << 13;
  using Extra = std::conditional_t<kGivesPosition, std::int64_t, T>;

  static T* values(Partials partials) { return reinterpret_cast<T*>(partials.values); }
  static Extra* extras(Partials partials) { return reinterpret_cast<Extra*>(partials.extras); }

  static void start(Partials partials, std::int64_t count) {
    std::fill_n(values(partials), count, Rule::kIdentity);
    if (kIsCompensated || kGivesPosition) std::fill_n(extras(partials), count, 0);
  }

  // X is T or V.
  template <class X>
  static void absorb(Partials partials, std::int64_t i, X value) {
    const X old = load_as<X>(values(partials) + i);
    const auto total = static_cast<X>(Rule::combine(old, value));
    store_to(values(partials) + i, total);
    if constexpr (kIsCompensated) {
      const X added = total - old;
      const X error = (old - (total - added)) + (value - added);
      store_to(extras(partials) + i, load_as<X>(extras(partials) + i) + error);
    }
  }

  // Folds kRuns runs, `stride` apart. Each gives what it would alone.
  template <int kRuns>
  [[gnu::always_inline]] static std::array<T, kRuns> fold_runs(const T* data, std::int64_t stride,
                                                               std::int64_t count) {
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
      for (int run = 0; run < kRuns; ++run)
        totals[run] = fold_lanes<Rule, T, sizeof(V)>(folded[run]);
    }
    for (std::int64_t rest = count % kLanes; rest > 0; --rest) {
      for (int run = 0; run < kRuns; ++run) {
        totals[run] = static_cast<T>(Rule::combine(totals[run], data[run * stride + count - rest]));
      }
    }
    return totals;
  }

  // Folds kStreams stretches, `stride` apart, into the partials from `first` on, `step` apart.
  [[gnu::noinline]] static void fold_streams(Partials partials, std::int64_t first,
                                             std::int64_t step, const T* data, std::int64_t stride,
                                             std::int64_t count) {
    for (std::int64_t run = 0; run < count; run += kRunOfColumns) {
      const auto totals =
          fold_runs<kStreams>(data + run, stride, std::min(kRunOfColumns, count - run));
      for (int i = 0; i < kStreams; ++i) absorb(partials, first + i * step, totals[i]);
    }
  }

  static auto matches(auto value, T wanted) { return (value == wanted) | (value != value); }

  // The first place of a run's extreme, which is a NaN if the run has one.
  static std::int64_t find(const T* data, std::int64_t count, T wanted) {
    std::int64_t i = 0;
    while (i + kLanes <= count && !any(matches(load_as<V>(data + i), wanted))) i += kLanes;
    while (i + 1 < count && !matches(data[i], wanted)) ++i;
    return i;
  }

  static void fold_rows(Partials partials, Tile tile, std::int64_t rows, std::int64_t columns,
                        std::int64_t first) {
    const auto start_of = [&](std::int64_t row) {
      return reinterpret_cast<const T*>(tile.data) + row * tile.row_stride;
    };
    // The streams are parts of a long row, or else rows.
    std::int64_t first_row = 0;
    std::int64_t first_column = 0;
    if constexpr (kReadsStreams) {
      if (columns > kLongRow) {
        const std::int64_t part = columns / (kStreams * kRunOfColumns) * kRunOfColumns;
        for (std::int64_t row = 0; row < rows; ++row)
          fold_streams(partials, row, 0, start_of(row), part, part);
        first_column = kStreams * part;
      } else {
        const std::int64_t gap = rows / kStreams;
        for (std::int64_t row = 0; row < gap; ++row) {
          fold_streams(partials, row, gap, start_of(row), gap * tile.row_stride, columns);
        }
        first_row = kStreams * gap;
      }
    }
    for (std::int64_t row = first_row; row < rows; ++row) {
      const T* data = start_of(row);
      std::int64_t best_run = -1;
      for (std::int64_t run = first_column; run < columns; run += kRunOfColumns) {
        const T value = fold_runs<1>(data + run, 0, std::min(kRunOfColumns, columns - run))[0];
        if constexpr (!kGivesPosition) {
          absorb(partials, row, value);
        } else if (Rule::beats(value, values(partials)[row])) {
          values(partials)[row] = value;
          best_run = run;
        }
      }
      if (kGivesPosition && best_run >= 0) {
        const std::int64_t place = find(data + best_run, columns - best_run, values(partials)[row]);
        extras(partials)[row] = static_cast<Extra>(first + best_run + place);
      }
    }
  }

  // Folds a run of rows into the partials of one column, or of a vector of them.
  template <class X>
  [[gnu::always_inline]] static void fold_down(Partials partials, std::int64_t column,
                                               const T* data, std::int64_t stride,
                                               std::int64_t rows, std::int64_t first,
                                               std::int64_t step) {
    X value = load_as<X>(data);
    for (std::int64_t row = 1; row < rows; ++row) {
      value = static_cast<X>(Rule::combine(load_as<X>(data + row * stride), value));
    }
    if constexpr (!kGivesPosition) {
      absorb(partials, column, value);
    } else {
      const X old = load_as<X>(values(partials) + column);
      const auto wins = Rule::beats(value, old);
      if constexpr (std::is_same_v<X, V>) {
        if (!any(wins)) return;
      }
      store_to<X>(values(partials) + column, wins ? value : old);
      X place{};
      for (std::int64_t row = rows - 1; row >= 0; --row) {
        const X seen = load_as<X>(data + row * stride);
        place = ((seen == value) | (seen != seen)) ? X{} + static_cast<T>(row) : place;
      }
      Extra* positions = extras(partials) + column;
      if constexpr (std::is_same_v<X, V>) {
        for (int i = 0; i < kLanes; ++i) {
          const Extra position = first + static_cast<int>(place[i]) * step;
          positions[i] ^= (positions[i] ^ position) & wins[i];
        }
      } else if (wins) {
        *positions = first + static_cast<int>(place) * step;
      }
    }
  }

  static void fold_columns(Partials partials, Tile tile, std::int64_t rows, std::int64_t columns,
                           std::int64_t first, std::int64_t step) {
    const std::int64_t stride = tile.row_stride;
    for (std::int64_t row = 0; row < rows; row += kRunOfRows, first += kRunOfRows * step) {
      const T* data = reinterpret_cast<const T*>(tile.data) + row * stride;
      const std::int64_t run = std::min(kRunOfRows, rows - row);
      std::int64_t i = 0;
      for (; run == kRunOfRows && i + kLanes <= columns; i += kLanes) {
        fold_down<V>(partials, i, data + i, stride, kRunOfRows, first, step);
      }
      for (; i + kLanes <= columns; i += kLanes) {
        fold_down<V>(partials, i, data + i, stride, run, first, step);
      }
      for (; i < columns; ++i) fold_down<T>(partials, i, data + i, stride, run, first, step);
    }
  }

  static void merge(Partials partials, Partials others, std::int64_t count, std::int64_t shift) {
#pragma GCC ivdep
    for (std::int64_t i = 0; i < count; ++i) {
      const T value = values(others)[i];
      if constexpr (kGivesPosition) {
        const T old = values(partials)[i];
        const Extra position = extras(others)[i] + shift;
        if (Rule::beats(value, old) ||
            (!Rule::beats(old, value) && position < extras(partials)[i])) {
          values(partials)[i] = value;
          extras(partials)[i] = position;
        }
      } else {
        absorb(partials, i, value);
        if (kIsCompensated) extras(partials)[i] += extras(others)[i];
      }
    }
  }

  static std::byte* finish(Partials partials, std::int64_t count) {
    for (std::int64_t i = 0; kIsCompensated && i < count; ++i) {
      // An infinite sum has a NaN for its error.
      const Extra error = extras(partials)[i];
      values(partials)[i] += static_cast<T>(error == error ? error : 0);
    }
    return kGivesPosition ? partials.extras : partials.values;
  }

  static Reducer reducer() { return {start, fold_rows, fold_columns, merge, finish}; }
};

// Sums and products are done in Wrapping, so that signed integers cannot overflow.
template <class T, class Wrapping = T>
Reducer reducer_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return Folds<Wrapping, Sum<Wrapping>>::reducer();
    case Reduction::prod: return Folds<Wrapping, Product<Wrapping>>::reducer();
    case Reduction::max: return Folds<T, Extreme<T, true>>::reducer();
    case Reduction::min: return Folds<T, Extreme<T, false>>::reducer();
    case Reduction::argmax: return Folds<T, Extreme<T, true>, true>::reducer();
    case Reduction::argmin: break;
  }
  return Folds<T, Extreme<T, false>, true>::reducer();
}

}  // namespace

Reducer find_reducer(Reduction reduction, DType dtype) {
  using Byte = std::uint8_t;
  switch (dtype) {
    case DType::int32: return reducer_of<std::int32_t, std::uint32_t>(reduction);
    case DType::int64: return reducer_of<std::int64_t, std::uint64_t>(reduction);
    case DType::uint32: return reducer_of<std::uint32_t>(reduction);
    case DType::uint64: return reducer_of<std::uint64_t>(reduction);
    case DType::float32: return reducer_of<float>(reduction);
    case DType::float64: return reducer_of<double>(reduction);
    case DType::bool_:
      if (reduction == Reduction::max) return Folds<Byte, Extreme<Byte, true>>::reducer();
      if (reduction == Reduction::min) return Folds<Byte, Extreme<Byte, false>>::reducer();
      [[fallthrough]];
    default: fail<UnsupportedError>("this reduction cannot accumulate in ", dtype);
  }
}

}  // namespace nk::cpu::NK_ISA
