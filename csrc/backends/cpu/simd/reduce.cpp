#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/native.h"
#include "core/error.h"

namespace nk::cpu::NK_ISA {
namespace {

constexpr std::size_t kLineBytes = 64;
// The processor's own prefetching starts afresh at each page.
constexpr std::size_t kPrefetchBytes = 2048;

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

  static T fold_run(const T* data, std::int64_t count) {
    T total = Rule::kIdentity;
    std::int64_t i = 0;
    if (count >= kLanes) {
      const auto next = [&] { return load_as<V>(data + std::exchange(i, i + kLanes)); };
      V a = next();
      if (count >= 4 * kLanes) {
        V b = next();
        V c = next();
        V d = next();
        while (i + 4 * kLanes <= count) {
          for (std::size_t line = 0; line < 4 * sizeof(V); line += kLineBytes) {
            __builtin_prefetch(reinterpret_cast<const char*>(data + i) + kPrefetchBytes + line);
          }
          a = Rule::combine(next(), a);
          b = Rule::combine(next(), b);
          c = Rule::combine(next(), c);
          d = Rule::combine(next(), d);
        }
        a = Rule::combine(Rule::combine(a, b), Rule::combine(c, d));
      }
      while (i + kLanes <= count) a = Rule::combine(next(), a);
      total = fold_lanes<Rule, T, sizeof(V)>(a);
    }
    for (std::int64_t rest = count % kLanes; rest > 0; --rest) {
      total = static_cast<T>(Rule::combine(total, data[count - rest]));
    }
    return total;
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
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* data = reinterpret_cast<const T*>(tile.data) + row * tile.row_stride;
      std::int64_t best_run = -1;
      for (std::int64_t run = 0; run < columns; run += kRunOfColumns) {
        const T value = fold_run(data + run, std::min(kRunOfColumns, columns - run));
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
        place = (seen == value) | (seen != seen) ? X{} + static_cast<T>(row) : place;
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
