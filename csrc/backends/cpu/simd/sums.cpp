#include <algorithm>
#include <array>
#include <complex>
#include <functional>
#include <type_traits>

#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/simd/exports.h"
#include "backends/cpu/simd/totals.h"
#include "core/dtype_visit.h"

namespace nk::cpu::NK_ISA {
namespace {

constexpr int sum_count(Summand summand) { return summand >= Summand::pair ? 2 : 1; }
constexpr bool reads_two(Summand summand) {
  return summand == Summand::pair || summand == Summand::weighted_deviation;
}

template <class X, std::size_t kCount>
std::array<X, kCount> operator+(std::array<X, kCount> a, std::array<X, kCount> b) {
  for (std::size_t i = 0; i < kCount; ++i) a[i] += b[i];
  return a;
}

// A place in both tiles, whose elements are of type T.
template <class T>
struct Place {
  const T* a;
  const T* b;
  std::int64_t a_stride;
  std::int64_t b_stride;

  static Place of(const ReducedTiles& tiles, bool has_second) {
    const Tile second = tiles[has_second ? 1 : 0];
    return {reinterpret_cast<const T*>(tiles[0].data), reinterpret_cast<const T*>(second.data),
            tiles[0].row_stride, second.row_stride};
  }
  Place at(std::int64_t row, std::int64_t column) const {
    return {a + row * a_stride + column, b + row * b_stride + column, a_stride, b_stride};
  }

  template <Summand kSummand, class X>
  std::array<X, sum_count(kSummand)> terms(X centre) const {
    const X x = load_as<X>(a);
    if constexpr (kSummand == Summand::value) {
      return {x};
    } else if constexpr (kSummand == Summand::parts && std::is_floating_point_v<X>) {
      return {x, a->imag()};
    } else if constexpr (kSummand == Summand::parts) {
      constexpr std::size_t kLanes = 2 * sizeof(X) / sizeof(T);
      const X rest = load_as<X>(a + kLanes / 2);
      return {deinterleave<0>(x, rest, std::make_index_sequence<kLanes>()),
              deinterleave<1>(x, rest, std::make_index_sequence<kLanes>())};
    } else if constexpr (kSummand == Summand::magnitude) {
      return {x > -x ? x : -x};
    } else if constexpr (kSummand == Summand::pair) {
      return {x, load_as<X>(b)};
    } else if constexpr (kSummand == Summand::weighted_deviation) {
      return {x, x * (load_as<X>(b) - centre)};
    } else {
      return {x - centre, (x - centre) * (x - centre)};
    }
  }
};

// Sums kRuns patches of `rows` by `columns`. Each gives what it would alone.
template <Summand kSummand, class Element, std::size_t kRuns, class T>
auto sum_patches(const std::array<Place<Element>, kRuns>& places, std::int64_t rows,
                 std::int64_t columns, const std::array<T, kRuns>& centres) {
  using V = Native<T>;
  constexpr std::int64_t kLanes = kNativeLanes<T>;
  constexpr int kSums = sum_count(kSummand);
  const auto each_run = [](auto body) {
#pragma GCC unroll 4
    for (std::size_t run = 0; run < kRuns; ++run) body(run);
  };
  std::array<std::array<T, kSums>, kRuns> totals{};
  if (columns < kLanes) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t i = 0; i < columns; ++i) {
        each_run([&](std::size_t run) {
          totals[run] = totals[run] + places[run].at(row, i).template terms<kSummand>(centres[run]);
        });
      }
    }
    return totals;
  }

  // The last vector of a row overlaps the one before it.
  const auto is_new =
      load_as<V>(kLaneNumbers<T>.data()) >= static_cast<T>(kLanes - columns % kLanes);
  std::array<std::array<V, kSums>, kRuns> sums;
  each_run([&](std::size_t run) { sums[run].fill(V{}); });
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto at = [&](std::size_t run, std::int64_t i) {
      return places[run].at(row, i).template terms<kSummand>(centres[run] - V{});
    };
    std::int64_t i = 0;
    for (; i + 4 * kLanes <= columns; i += 4 * kLanes) {
      each_run([&](std::size_t run) {
        const auto front = at(run, i) + at(run, i + kLanes);
        sums[run] = sums[run] + (front + (at(run, i + 2 * kLanes) + at(run, i + 3 * kLanes)));
      });
    }
    for (; i + kLanes <= columns; i += kLanes) {
      each_run([&](std::size_t run) { sums[run] = sums[run] + at(run, i); });
    }
    if (i == columns) continue;
    each_run([&](std::size_t run) {
      const auto last = at(run, columns - kLanes);
      for (int sum = 0; sum < kSums; ++sum) sums[run][sum] += is_new ? last[sum] : V{};
    });
  }
  each_run([&](std::size_t run) {
    for (int sum = 0; sum < kSums; ++sum) {
      totals[run][sum] = fold_lanes<T>(sums[run][sum], std::plus{});
    }
  });
  return totals;
}

// Moments are summed about the mean of a sample, of at least a quarter of the values so far. That
// is near enough to the true mean that their squares lose at most two bits to cancellation.
constexpr std::int64_t kValuesPerSample = 4;

template <class T, Summand kSummand>
struct Sums {
  static constexpr bool kIsMoments = kSummand == Summand::moments;
  static constexpr bool kIsWeighted = kSummand == Summand::weighted_deviation;
  static constexpr int kSums = sum_count(kSummand);
  static constexpr std::size_t kStreams = reads_two(kSummand) ? 2 : 4;
  // This many runs of rows are added plainly before a partial takes them in.
  static constexpr std::int64_t kBatchOfRuns = kShortColumn / kRunOfRows;
  using Element = std::conditional_t<kSummand == Summand::parts, std::complex<T>, T>;
  using Ledger = std::conditional_t<kIsMoments, Moments<T>, Totals<T, kSums>>;
  static constexpr int kCentreField = Ledger::kFields;
  static constexpr int kScaleField = kCentreField + 1;

  template <class X>
  static X centre_of(Partials partials, std::int64_t i) {
    if constexpr (kIsMoments) {
      return Ledger::finite_or_zero(Ledger::template get<X>(partials, Ledger::mean, i));
    }
    return kIsWeighted ? Ledger::template get<X>(partials, kCentreField, i) : X{};
  }

  // Folds patches into the partials from `first` on, `step` apart.
  template <std::size_t kRuns>
  static void fold_patches(Partials partials, std::int64_t first, std::int64_t step,
                           const std::array<Place<Element>, kRuns>& places, std::int64_t rows,
                           std::int64_t columns) {
    std::array<T, kRuns> centres;
    if constexpr (kIsMoments) {
      const std::int64_t height = ceil_div(rows, kValuesPerSample);
      const std::int64_t part = round_up(ceil_div(columns, kValuesPerSample), kNativeLanes<T>);
      const std::int64_t width = rows > 1 ? columns : std::min(part, columns);
      const auto samples =
          sum_patches<Summand::value>(places, height, width, std::array<T, kRuns>{});
      for (std::size_t i = 0; i < kRuns; ++i) {
        centres[i] = Ledger::finite_or_zero(samples[i][0] / static_cast<T>(height * width));
      }
    } else {
      for (std::size_t i = 0; i < kRuns; ++i) centres[i] = centre_of<T>(partials, first + i * step);
    }
    const auto sums = sum_patches<kSummand>(places, rows, columns, centres);
    for (std::size_t i = 0; i < kRuns; ++i) {
      Ledger::absorb(partials, first + i * step, sums[i], centres[i],
                     static_cast<T>(rows * columns));
    }
  }

  template <std::size_t kRuns>
  [[gnu::flatten]] static void fold_streams(Partials partials, Place<Element> origin,
                                            const Streams& streams) {
    for (std::int64_t done = 0; done < streams.length; done += kRunOfColumns<T>) {
      std::array<Place<Element>, kRuns> places;
      for (std::size_t i = 0; i < kRuns; ++i) {
        places[i] = origin.at(streams.row + i * streams.row_gap,
                              streams.column + i * streams.column_gap + done);
      }
      fold_patches(partials, streams.row, streams.row_gap, places, 1,
                   std::min(kRunOfColumns<T>, streams.length - done));
    }
  }

  static void fold_rows(Partials partials, const ReducedTiles& tiles, std::int64_t rows,
                        std::int64_t columns, std::int64_t) {
    const auto origin = Place<Element>::of(tiles, reads_two(kSummand));
    each_stream<T, kStreams>(
        rows, columns,
        [&](const Streams& streams) { fold_streams<kStreams>(partials, origin, streams); },
        [&](const Streams& streams) { fold_streams<1>(partials, origin, streams); });
  }

  [[gnu::flatten]] static void fold_whole(Partials partials, const ReducedTiles& tiles,
                                          std::int64_t rows, std::int64_t columns) {
    const auto origin = Place<Element>::of(tiles, reads_two(kSummand));
    const std::int64_t height = ceil_div(kRunOfColumns<T> / 2, columns);
    for (std::int64_t row = 0; row < rows; row += height) {
      fold_patches<1>(partials, 0, 0, {origin.at(row, 0)}, std::min(height, rows - row), columns);
    }
  }

  // `place` has the strides from one row of the run to the next.
  template <Summand kTerms, class X>
  static auto sum_down(Place<Element> place, std::int64_t rows, X centre) {
    const auto at = [&](std::int64_t row) {
      return place.at(row, 0).template terms<kTerms>(centre);
    };
    if (rows == kRunOfRows) [[likely]] {
      static_assert(kRunOfRows == 8);
      return ((at(0) + at(1)) + (at(2) + at(3))) + ((at(4) + at(5)) + (at(6) + at(7)));
    }
    auto sums = at(0);
    for (std::int64_t row = 1; row < rows; ++row) sums = sums + at(row);
    return sums;
  }

  static Place<Element> place_of(const ReducedTiles& tiles, RunOfRows run) {
    const auto place = Place<Element>::of(tiles, reads_two(kSummand)).at(run.first, 0);
    return {place.a, place.b, place.a_stride * run.gap, place.b_stride * run.gap};
  }

  // Gives empty moments the mean of a run as their centre. Returns how many runs the centres serve.
  static std::int64_t sample(Partials partials, const ReducedTiles& tiles, RunOfRows run,
                             std::int64_t columns) {
    // No partial has seen fewer values than the last.
    T seen = partials.field<T>(Ledger::count)[columns - 1];
    if (seen == 0) {
      seen = static_cast<T>(run.count);
      const Place<Element> place = place_of(tiles, run);
      each_column<T>(columns, [&]<class X>(X, std::int64_t i) {
        const X mean = sum_down<Summand::value>(place.at(0, i), run.count, X{})[0] / seen;
        const auto is_empty = Ledger::template get<X>(partials, Ledger::count, i) == 0;
        store_to<X>(partials.field<T>(Ledger::mean) + i,
                    is_empty ? mean : Ledger::template get<X>(partials, Ledger::mean, i));
      });
    }
    return static_cast<std::int64_t>(
        std::clamp<T>(seen * (kValuesPerSample - 1) / kRunOfRows, 1, kBatchOfRuns));
  }

  [[gnu::flatten]] static void fold_columns(Partials partials, const ReducedTiles& given,
                                            std::int64_t rows, std::int64_t columns, std::int64_t,
                                            std::int64_t) {
    // A copy, which the compiler knows that no store changes.
    const ReducedTiles tiles = given;
    const Workspace workspace(kSums * partials.field_bytes);
    const Partials batch{workspace.data(), partials.field_bytes};
    const std::int64_t runs = ceil_div(rows, kRunOfRows);
    for (std::int64_t first = 0, end = 0; first < runs; first = end) {
      std::int64_t length = kBatchOfRuns;
      if constexpr (kIsMoments) length = sample(partials, tiles, {first, rows}, columns);
      end = std::min(first + length, runs);
      const auto count = static_cast<T>(std::min(end * kRunOfRows, rows) - first * kRunOfRows);
      for (std::int64_t index = first; index < end; ++index) {
        const RunOfRows run(index, rows);
        const Place<Element> place = place_of(tiles, run);
        each_column<T>(columns, [&]<class X>(X, std::int64_t i) {
          const X centre = centre_of<X>(partials, i);
          auto sums = sum_down<kSummand>(place.at(0, i), run.count, centre);
          for (int sum = 0; index > first && sum < kSums; ++sum) {
            sums[sum] += load_as<X>(batch.field<T>(sum) + i);
          }
          if (index + 1 == end) return Ledger::absorb(partials, i, sums, centre, count);
          for (int sum = 0; sum < kSums; ++sum) store_to(batch.field<T>(sum) + i, sums[sum]);
        });
      }
    }
  }

  [[gnu::flatten]] static void sum_short_columns(std::byte* results, const ReducedTiles& tiles,
                                                 std::int64_t rows, std::int64_t columns) {
    T* sums = reinterpret_cast<T*>(results);
    for (std::int64_t index = 0; index < ceil_div(rows, kRunOfRows); ++index) {
      const RunOfRows run(index, rows);
      const Place<Element> place = place_of(tiles, run);
      each_column<T>(columns, [&]<class X>(X, std::int64_t i) {
        const X before = index > 0 ? load_as<X>(sums + i) : X{};
        store_to<X>(sums + i, sum_down<kSummand>(place.at(0, i), run.count, X{})[0] + before);
      });
    }
  }

  [[gnu::flatten]] static void merge(Partials partials, Partials others, std::int64_t first,
                                     std::int64_t count, std::int64_t) {
    each_column<T>(count, [&]<class X>(X, std::int64_t i) {
      Ledger::template merge<X>(partials, i, others, first + i);
    });
  }

  [[gnu::flatten]] static void finish(Partials partials, std::int64_t count) {
    each_column<T>(count, [&]<class X>(X, std::int64_t i) {
      Ledger::template finish<X>(partials, i);
      if (!kIsWeighted) return;
      store_to<X>(partials.field<T>(1) + i, Ledger::template get<X>(partials, 1, i) *
                                                Ledger::template get<X>(partials, kScaleField, i));
    });
  }

  static Reducer reducer() {
    const int fields = kIsWeighted ? kScaleField + 1 : Ledger::kFields;
    Reducer reducer{fields, Ledger::start, fold_rows, fold_columns, merge, finish, fold_whole};
    if constexpr (kSummand == Summand::value) reducer.reduce_short_columns = sum_short_columns;
    return reducer;
  }
};

template <class T>
Reducer sum_of(Summand summand) {
  switch (summand) {
    case Summand::value: return Sums<T, Summand::value>::reducer();
    case Summand::magnitude: return Sums<T, Summand::magnitude>::reducer();
    case Summand::pair: return Sums<T, Summand::pair>::reducer();
    case Summand::parts: return Sums<T, Summand::parts>::reducer();
    case Summand::weighted_deviation: return Sums<T, Summand::weighted_deviation>::reducer();
    case Summand::moments: return Sums<T, Summand::moments>::reducer();
    default: return find_product_sum(summand, kDTypeOf<T>);
  }
}

}  // namespace

Reducer find_sum(Summand summand, DType dtype) {
  return visit_as<float, double>(
      "sum on the cpu", dtype, [&]<class T>(std::type_identity<T>) { return sum_of<T>(summand); });
}

}  // namespace nk::cpu::NK_ISA
