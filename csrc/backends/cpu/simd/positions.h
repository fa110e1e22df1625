#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <type_traits>

#include "backends/cpu/runtime/workspace.h"
#include "backends/cpu/simd/folding.h"
#include "backends/cpu/simd/reduced_tiles.h"
#include "backends/cpu/simd/vector.h"

// The reducer of argmax and argmin. Rule is an ExtremeRule.
namespace nk::cpu::NK_ISA {

bool has_true_lane(auto mask) {
  return fold_lanes<std::uint64_t>(load_as<Native<std::uint64_t>>(&mask), std::bit_or{}) != 0;
}

template <class T, class Rule>
struct Positions {
  static std::int64_t* positions(Partials partials) { return partials.field<std::int64_t>(0); }
  static T* values(Partials partials) { return partials.field<T>(1); }

  static void start(Partials partials, std::int64_t count) {
    std::fill_n(positions(partials), count, 0);
    std::fill_n(values(partials), count, Rule::kIdentity);
  }

  // A stretch of a row is read in groups of four vectors. They are numbered in T, which lets the
  // numbers share the values' masks, so there must be few enough for an int8.
  static constexpr std::int64_t kGroup = 4 * kNativeLanes<T>;
  static constexpr T kMostGroups = 127;

  // Where the group from `start` on first has `wanted` or a NaN. Its vectors start by `last`.
  static std::int64_t find_in_group(const T* data, std::int64_t start, std::int64_t last,
                                    T wanted) {
    std::int64_t place = start;
#pragma GCC unroll 4
    for (int i = 3; i >= 0; --i) {
      const std::int64_t at = std::min(start + i * kNativeLanes<T>, last);
      const auto x = Vec<T>::load_unaligned(data + at);
      const std::uint64_t hits = ((x == Vec<T>(wanted)) | !(x == x)).mask();
      place = hits != 0 ? at + std::countr_zero(hits) : place;
    }
    return place;
  }

  // Of the first NaN, or else of the first extreme.
  [[gnu::always_inline]] static std::int64_t place_in_stretch(const T* data, std::int64_t count) {
    using V = Native<T>;
    const std::int64_t last = count - kNativeLanes<T>;
    if (last < 0) {
      std::int64_t place = 0;
      for (std::int64_t i = 1; i < count; ++i)
        place = Rule::beats(data[i], data[place]) ? i : place;
      return place;
    }
    V best = V{} + Rule::kIdentity;
    // For each lane, the first group that had its best.
    V groups{};
    V group{};
    const auto takes_no_nan = [&](auto address) {
      const auto at = [&](int i) { return load_as<V>(address(i)); };
      const V top = Rule::better(Rule::better(at(0), at(1)), Rule::better(at(2), at(3)));
      const V next = Rule::better(top, best);
      // Not the comparison that chose it, or each choice would wait for a mask.
      groups = next == best ? groups : group;
      best = next;
      group += 1;
      if constexpr (std::is_floating_point_v<T>) {
        // Their sum is NaN if one is, but opposite infinities make it so too.
        const auto nans = [](V x) { return xsimd::isnan(Vec<T>(x)); };
        if (xsimd::any(nans((at(0) + at(1)) + (at(2) + at(3))))) [[unlikely]]
          return xsimd::none((nans(at(0)) | nans(at(1))) | (nans(at(2)) | nans(at(3))));
      }
      return true;
    };
    std::int64_t start = 0;
    const auto within = [&](int i) { return data + start + i * kNativeLanes<T>; };
    const auto at_end = [&](int i) { return data + std::min(start + i * kNativeLanes<T>, last); };
    for (; start + kGroup <= count && takes_no_nan(within); start += kGroup)
      prefetch_after_four(data + start);
    T wanted = std::numeric_limits<T>::quiet_NaN();
    if (start == count || takes_no_nan(at_end)) {
      wanted = fold_lanes<T>(best, [](auto a, auto b) { return Rule::better(a, b); });
      const T first = fold_lanes<T>(best == wanted ? groups : V{} + kMostGroups,
                                    [](auto a, auto b) { return a < b ? a : b; });
      // Another thread may have changed the values.
      start = std::min(static_cast<std::int64_t>(first) * kGroup, last);
    }
    return find_in_group(data, start, last, wanted);
  }

  static bool is_settled(Partials partials, std::int64_t i) {
    return values(partials)[i] != values(partials)[i];
  }

  [[gnu::flatten]] static void fold_rows(Partials partials, const ReducedTiles& tiles,
                                         std::int64_t rows, std::int64_t columns,
                                         std::int64_t first) {
    constexpr auto kStretch = static_cast<std::int64_t>(kMostGroups) * kGroup;
    for (std::int64_t row = 0; row < rows; ++row) {
      const T* data = element_at<T>(tiles[0], row, 0);
      for (std::int64_t i = 0; i < columns && !is_settled(partials, row); i += kStretch) {
        const std::int64_t place = i + place_in_stretch(data + i, std::min(kStretch, columns - i));
        if (!Rule::beats(data[place], values(partials)[row])) continue;
        values(partials)[row] = data[place];
        positions(partials)[row] = first + place;
      }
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
        if (!has_true_lane(sum != sum)) [[likely]]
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
    Reducer reducer{2, start, fold_rows, nullptr, merge};
    if constexpr (std::is_floating_point_v<T>) reducer.is_settled = is_settled;
    if constexpr (sizeof(T) >= 4) reducer.fold_columns = fold_columns;
    return reducer;
  }
};

}  // namespace nk::cpu::NK_ISA
