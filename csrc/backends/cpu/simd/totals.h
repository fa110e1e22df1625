#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/simd/folding.h"

// The partials of float sums. X is T or a vector of it.
namespace nk::cpu::NK_ISA {

// Each total carries its rounding error, so that the error does not grow with the length.
template <class T, int kTotals>
struct Totals {
  static constexpr int kFields = 2 * kTotals;

  template <class X>
  static X get(Partials partials, int field, std::int64_t i) {
    return load_as<X>(partials.field<T>(field) + i);
  }

  template <class X>
  static void add(Partials partials, int field, std::int64_t i, X value) {
    const X old = get<X>(partials, field, i);
    const X total = old + value;
    const X added = total - old;
    const X error = (old - (total - added)) + (value - added);
    store_to(partials.field<T>(field) + i, total);
    store_to(partials.field<T>(kTotals + field) + i, get<X>(partials, kTotals + field, i) + error);
  }

  // An infinite total has a NaN for its error.
  template <class X>
  static X corrected(Partials partials, int field, std::int64_t i) {
    const X error = get<X>(partials, kTotals + field, i);
    return get<X>(partials, field, i) + (error == error ? error : X{});
  }

  static void start(Partials partials, std::int64_t count) {
    for (int field = 0; field < kFields; ++field) std::fill_n(partials.field<T>(field), count, 0);
  }

  template <class X>
  static void absorb(Partials partials, std::int64_t i, std::array<X, kTotals> sums, X, T) {
    for (int field = 0; field < kTotals; ++field) add(partials, field, i, sums[field]);
  }

  template <class X>
  static void merge(Partials partials, std::int64_t i, Partials others, std::int64_t j) {
    for (int field = 0; field < kTotals; ++field) {
      add(partials, field, i, get<X>(others, field, j));
      const int error = kTotals + field;
      store_to(partials.field<T>(error) + i, get<X>(partials, error, i) + get<X>(others, error, j));
    }
  }

  template <class X>
  static void finish(Partials partials, std::int64_t i) {
    for (int field = 0; field < kTotals; ++field) {
      store_to(partials.field<T>(field) + i, corrected<X>(partials, field, i));
    }
  }
};

// A mean, the sum of the squared deviations from it and a count, merged by Chan's formula. The mean
// is held in twice the precision, or its rounding would swamp a small variance.
template <class T>
struct Moments : Totals<T, 3> {
  using Base = Totals<T, 3>;
  enum Field : std::uint8_t { mean, squares, count, mean_error };

  template <class X>
  static X finite_or_zero(X value) {
    return value - value == 0 ? value : X{};
  }

  // Takes in `added` values whose mean is centre + offset.
  template <class X>
  static void combine(Partials partials, std::int64_t i, X centre, X offset, X their_squares,
                      X added) {
    const X before = Base::template corrected<X>(partials, count, i);
    const X high = before == 0 ? centre : Base::template get<X>(partials, mean, i);
    const X low = Base::template get<X>(partials, mean_error, i);
    const X gap = (centre - high) + (offset - low);
    const X move = gap * (added == 0 ? X{} : added / (before + added));
    const X step = move + low;
    const X moved = high + step;
    // Infinities give what they would in a plain sum.
    store_to<X>(partials.field<T>(mean) + i, moved == moved ? moved : high + (centre + offset));
    store_to<X>(partials.field<T>(mean_error) + i, finite_or_zero(step - (moved - high)));
    Base::add(partials, squares, i, their_squares + gap * (move * before));
    Base::add(partials, count, i, added);
  }

  // `sums` are those of the deviations from `centre`, and of their squares.
  template <class X>
  static void absorb(Partials partials, std::int64_t i, std::array<X, 2> sums, X centre, T added) {
    const X offset = sums[0] / added;
    const X rest = sums[1] - sums[0] * offset;
    // Rounding may leave it negative, and overflow NaN.
    const X their_squares = rest < 0 ? X{} : rest == rest ? rest : sums[1];
    combine(partials, i, centre, offset, their_squares, X{} + added);
  }

  template <class X>
  static void merge(Partials partials, std::int64_t i, Partials others, std::int64_t j) {
    combine(partials, i, Base::template get<X>(others, mean, j),
            Base::template get<X>(others, mean_error, j),
            Base::template corrected<X>(others, squares, j),
            Base::template corrected<X>(others, count, j));
  }

  template <class X>
  static void finish(Partials partials, std::int64_t i) {
    const X average = Base::template get<X>(partials, mean, i);
    // NaN if the mean is not finite.
    store_to<X>(partials.field<T>(squares) + i,
                Base::template corrected<X>(partials, squares, i) + (average - average));
  }
};

}  // namespace nk::cpu::NK_ISA
