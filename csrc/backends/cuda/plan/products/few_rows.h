#pragma once

#include "backends/cuda/plan/products/tail.h"

// Products of so few rows that they are bound by reading b.

namespace nk::cuda {

// Whether our kernel is faster than the library's, for float matrices (batch..., rows, columns).
bool few_rows_beat_library(const View& a, const View& b);

void add_few_rows(Plan& plan, const TailedProduct& product);

}  // namespace nk::cuda
