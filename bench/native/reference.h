#pragma once

#include <span>

#include "case.h"

// Plain scalar loops in float64, which share no code with the kernels.
namespace nk::bench::reference {

Values transposed(const Values& x, std::int64_t rows, std::int64_t columns);

// `line` gives the results for one row or column, and these are laid out as the input's axes are.
using LineFunction = Values (*)(std::span<const double> line);
Values along_axis(const Values& x, std::int64_t rows, std::int64_t columns, int axis,
                  LineFunction line);

Values sum(std::span<const double> line);
Values max(std::span<const double> line);
Values argmax(std::span<const double> line);
Values variance(std::span<const double> line);
Values softmax(std::span<const double> line);
Values cumulative_sum(std::span<const double> line);

// Batches of (m, k) by (k, n).
Values product(const Values& a, const Values& b, std::int64_t m, std::int64_t n, std::int64_t k);

}  // namespace nk::bench::reference
