#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"

// The numbers that Fourier transforms multiply by, for the back ends that have their own.
namespace nk {

// The powers of exp(-2 pi i / order), each from two tables of about sqrt(order) entries.
class UnitRoots {
 public:
  explicit UnitRoots(std::int64_t order);

  // For 0 <= power < order. Powers on an axis are exact.
  std::complex<double> operator[](std::int64_t power) const;

 private:
  std::int64_t order_;
  int fine_bits_;
  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

// Complex numbers whose parts have one real dtype, packed as an array's.
using FourierTable = std::vector<std::byte>;

// Appends entry(0) to entry(count - 1).
void extend_table(FourierTable& table, DType parts, std::int64_t count,
                  const std::function<std::complex<double>(std::int64_t)>& entry);

// With b = fine_bits(order), the root of power p is the product of entries p % 2^b and
// 2^b + p / 2^b of the split table.
int fine_bits(std::int64_t order);
FourierTable split_table(DType parts, std::int64_t order);

// Bluestein's algorithm turns a transform of any length n into a cyclic convolution, which takes
// two transforms of a `padded` length of 2 n - 1 or more. With chirp[k] = exp(-pi i k^2 / n),
//   transform(x) = chirp * convolve(chirp * x, filter).
// This table holds the chirp, and then the filter divided by `padded`.
FourierTable chirp_table(DType parts, std::int64_t n, std::int64_t padded);
// Such a length, with no prime factor but 2, 3 and 5.
std::int64_t padded_length(std::int64_t n);

// Ascending, with repeats.
Dims prime_factors(std::int64_t n);

}  // namespace nk
