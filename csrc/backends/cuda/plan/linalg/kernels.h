#pragma once

#include "backends/cuda/plan/plan.h"

// The kernels of kernels_cuda/linalg/, each of which says what it does. For all but the first, a
// view is (count, rows, columns), gapless and column-major.

namespace nk::cuda::linalg {

inline constexpr std::int64_t kMostJacobiColumns = 512;

void add_small(Plan& plan, const Factorization& how, const Views& operands);

// `operands` start with the matrices that change.
void add_touch_up(Plan& plan, std::string_view job, std::string_view part, const Views& operands);
// Gives a vector of them.
View add_addresses(Plan& plan, const View& matrices);
void add_report(Plan& plan, const View& status, Fault::Kind kind);
// The factors, the pivots, the status, the results and, for slogdet, the logarithms.
void add_determinant(Plan& plan, const Views& operands);
// `a` has any strides, and the other two are broadcast to its shape.
void add_spread_nan(Plan& plan, const View& a, const View& last_pivots, const View& status);
void add_householder(Plan& plan, const View& matrices, const View& factors);
void add_orthonormalize(Plan& plan, const View& vectors);
void add_reflect(Plan& plan, const View& q, const View& packed, const View& factors,
                 bool fixes_signs);
// The matrices and the values. For vectors: room for the rotations, the directions, and V's
// adjoint.
void add_jacobi(Plan& plan, const Views& operands);

}  // namespace nk::cuda::linalg
