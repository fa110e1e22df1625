#pragma once

#include <optional>
#include <vector>

#include "core/array.h"
#include "core/kinds/factorization.h"
#include "core/runtime/lent_lapack.h"

namespace nk {

// Runs a Factorization, and gives its outputs, row-major. `b` is for solve, and the two batches are
// broadcast. `upper` also serves cholesky. If `a` is empty, nothing is written.
std::vector<Array> factorize(Factorization how, const Array& a, const std::optional<Array>& b);

// Gives the CPU its factorisations of larger matrices. It must never be destroyed.
void lend_lapack(const LentLapack* lapack);

}  // namespace nk
