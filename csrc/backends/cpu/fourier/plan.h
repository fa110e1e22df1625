#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/fourier/routines.h"
#include "core/operations/fourier_tables.h"

namespace nk::cpu {

// How lines of one length are transformed.
struct FourierMethod {
  FourierMethod(DType parts, std::int64_t length, bool is_real);

  // Takes one line at a time, as a matrix: down its columns, and then along its rows. Unlike a
  // block of whole lines, that fills the lanes and stays in the cache, however few or long they
  // are.
  void split();
  bool is_split() const { return rows > 1; }
  std::int64_t columns() const { return padded / rows; }

  bool is_halved() const { return points < length; }
  bool uses_chirp() const { return padded > points; }
  // How many points a strip needs room for.
  std::int64_t strip_points() const { return padded + 1; }

  bool operator==(const FourierMethod&) const = default;

  DType parts;
  std::int64_t length;
  // Of the complex transform: half the length for real lines, if that is even.
  std::int64_t points;
  // Of the transforms that are really done, which for Bluestein's algorithm are longer.
  std::int64_t padded;
  std::int64_t rows = 1;
};

// What a method multiplies by.
struct FourierPlan {
  explicit FourierPlan(const FourierMethod& method);

  Twiddles twiddles() const { return {split.data(), fine_bits, by_lane[0].bytes}; }

  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  // Of whole lines, or of the rows of a split one.
  std::unique_ptr<Butterflies> along_rows;
  std::unique_ptr<Butterflies> down_columns;
  FourierTable split;
  int fine_bits = 0;
  std::vector<CacheLine> by_lane;
  FourierTable untangling;
  // The chirp, and then the conjugate of the filter's transform.
  FourierTable chirp;
};

// From a cache of bounded size, so a kernel should not keep it.
std::shared_ptr<const FourierPlan> plan_for(const FourierMethod& method);

}  // namespace nk::cpu
