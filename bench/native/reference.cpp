#include "reference.h"

#include "ops/lowering/axis_views.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nk::bench::reference {

Values transposed(const Values& x, std::int64_t rows, std::int64_t columns) {
  Values result(x.size());
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) result[j * rows + i] = x[i * columns + j];
  }
  return result;
}

Values along_axis(const Values& x, std::int64_t rows, std::int64_t columns, int axis,
                  LineFunction line) {
  if (axis == 0) {
    const Values turned = along_axis(transposed(x, rows, columns), columns, rows, 1, line);
    return transposed(turned, columns, std::ssize(turned) / columns);
  }
  Values result;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (const double value : line(std::span(x).subspan(i * columns, columns))) {
      result.push_back(value);
    }
  }
  return result;
}

Values sum(std::span<const double> line) {
  double total = 0;
  for (const double value : line) total += value;
  return {total};
}

Values max(std::span<const double> line) { return {std::ranges::max(line)}; }

Values argmax(std::span<const double> line) {
  return {static_cast<double>(std::ranges::max_element(line) - line.begin())};
}

Values variance(std::span<const double> line) {
  const auto count = static_cast<double>(line.size());
  const double mean = sum(line)[0] / count;
  double total = 0;
  for (const double value : line) total += (value - mean) * (value - mean);
  return {total / count};
}

Values softmax(std::span<const double> line) {
  const double largest = max(line)[0];
  Values result;
  for (const double value : line) result.push_back(std::exp(value - largest));
  const double total = sum(result)[0];
  for (double& value : result) value /= total;
  return result;
}

Values cumulative_sum(std::span<const double> line) {
  Values sums(line.size());
  std::partial_sum(line.begin(), line.end(), sums.begin());
  return sums;
}

Values product(const Values& a, const Values& b, std::int64_t m, std::int64_t n, std::int64_t k) {
  const std::int64_t rows = std::ssize(a) / k;
  Values result(rows * n);
  for (std::int64_t i = 0; i < rows; ++i) {
    const std::int64_t batch = i / m;
    for (std::int64_t p = 0; p < k; ++p) {
      for (std::int64_t j = 0; j < n; ++j) {
        result[i * n + j] += a[i * k + p] * b[(batch * k + p) * n + j];
      }
    }
  }
  return result;
}

}  // namespace nk::bench::reference
