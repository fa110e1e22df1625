#pragma once

#include "core/array.h"
#include "core/options.h"
#include "ops/value.h"

// BLAS on views of any stride. The vector operations take any shape, as if flattened in row-major
// order. ops/linalg/classic_blas.h has the form with pointers and increments.

namespace nk::blas {

Array gemm(const Array& a, const Array& b, const Blend& blend = {}, bool trans_a = false,
           bool trans_b = false, const Out& out = {}, Precision precision = Precision::full);
Array gemv(const Array& a, const Array& x, const Blend& blend = {}, bool trans = false,
           const Out& out = {}, Precision precision = Precision::full);

Array dot(const Array& x, const Array& y, const Out& out = {});
Array asum(const Array& x, const Out& out = {});
// Scaled, so that the squares neither overflow nor underflow.
Array nrm2(const Array& x, const Out& out = {});
// The position of the first largest value, and of the first largest magnitude.
Array max_idx(const Array& x, const Out& out = {});
Array iamax(const Array& x, const Out& out = {});

// These write to their last argument, and return it.
Array axpy(const Value& alpha, const Array& x, const Array& y);
Array scal(const Value& alpha, const Array& x);
Array copy(const Array& x, const Array& y);

}  // namespace nk::blas
