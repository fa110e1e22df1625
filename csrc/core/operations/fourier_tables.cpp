#include "core/operations/fourier_tables.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

namespace nk {
namespace {

// The angle is first reduced, in integers, to at most an eighth of a turn from an axis.
std::complex<double> unit_root(std::int64_t power, std::int64_t order) {
  const std::int64_t quarters = (8 * power + order) / (2 * order);
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * power - quarters * order) /
                       static_cast<double>(order);
  std::complex<double> root(std::cos(angle), -std::sin(angle));
  for (std::int64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
  return root;
}

}  // namespace

UnitRoots::UnitRoots(std::int64_t order) : order_(order), fine_bits_(fine_bits(order)) {
  const std::int64_t step = std::int64_t{1} << fine_bits_;
  for (std::int64_t power = 0; power < step; ++power) fine_.push_back(unit_root(power, order));
  for (std::int64_t power = 0; power < order; power += step) {
    coarse_.push_back(unit_root(power, order));
  }
}

std::complex<double> UnitRoots::operator[](std::int64_t power) const {
  if (4 * power == order_ || 2 * power == order_ || 4 * power == 3 * order_) {
    return unit_root(power, order_);
  }
  return fine_[power & (std::ssize(fine_) - 1)] * coarse_[power >> fine_bits_];
}

void extend_table(FourierTable& table, DType parts, std::int64_t count,
                  const std::function<std::complex<double>(std::int64_t)>& entry) {
  const std::size_t start = table.size();
  const auto append = [&]<class Number>(Number) {
    table.resize(start + count * sizeof(Number));
    for (std::int64_t k = 0; k < count; ++k) {
      const Number value(entry(k));
      std::memcpy(&table[start + k * sizeof value], &value, sizeof value);
    }
  };
  parts == DType::float32 ? append(std::complex<float>()) : append(std::complex<double>());
}

int fine_bits(std::int64_t order) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(order))) / 2;
}

FourierTable split_table(DType parts, std::int64_t order) {
  const std::int64_t step = std::int64_t{1} << fine_bits(order);
  FourierTable table;
  extend_table(table, parts, step + ceil_div(order, step),
               [&](std::int64_t k) { return unit_root(k < step ? k : (k - step) * step, order); });
  return table;
}

FourierTable chirp_table(DType parts, std::int64_t n, std::int64_t padded) {
  const UnitRoots roots(2 * n);
  const auto chirp = [&](std::int64_t k) {
    return roots[static_cast<std::int64_t>(__int128_t{k} * k % (__int128_t{2} * n))];
  };
  FourierTable table;
  table.reserve((n + padded) * 2 * itemsize(parts));
  extend_table(table, parts, n, chirp);
  extend_table(table, parts, padded, [&](std::int64_t k) -> std::complex<double> {
    const std::int64_t distance = std::min(k, padded - k);
    return distance < n ? std::conj(chirp(distance)) / static_cast<double>(padded) : 0;
  });
  return table;
}

std::int64_t padded_length(std::int64_t n) {
  // Passes of an odd radix are slower, so there are at most three.
  std::int64_t best = INT64_MAX;
  for (std::int64_t length : {1, 3, 5, 9, 15, 25, 27, 45}) {
    while (length < 2 * n - 1) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

Dims prime_factors(std::int64_t n) {
  Dims factors;
  for (std::int64_t prime = 2; prime * prime <= n; ++prime) {
    for (; n % prime == 0; n /= prime) factors.push_back(prime);
  }
  if (n > 1) factors.push_back(n);
  return factors;
}

}  // namespace nk
