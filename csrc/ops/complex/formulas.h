#pragma once

#include <complex>
#include <optional>

#include "ops/complex/numbers.h"

// Branch cuts, signed zeros, infinities and NaN are NumPy's, which are those of C99's Annex G.
namespace nk::complex_math {

// arithmetic.cpp
Complex multiply(Complex a, Complex b);
Complex divide(Complex a, Complex b);
// The same as dividing by b + 0j, in fewer steps.
Complex divide(Complex a, Real b);
Complex reciprocal(Complex z);
Complex sign(Complex z);
Complex sqrt(Complex z);

// exponential.cpp
// `tail` is what rounding has cut from z.
Complex exp(Complex z, std::optional<Complex> tail = {});
Complex expm1(Complex z);
// `logarithm` is the real function to the base whose natural logarithm is 1 / `factor`.
Complex log(Complex z, ScalarOp logarithm = ScalarOp::log, double factor = 1);
Complex log1p(Complex z);

// hyperbolic.cpp
Complex sinh(Complex z);
Complex cosh(Complex z);
Complex tanh(Complex z);
Complex asin(Complex z);
Complex acos(Complex z);
Complex acosh(Complex z);
Complex atanh(Complex z);

// power.cpp
Complex exp2(Complex z);
// `known` is the exponent's value, if the program is to serve that one alone.
Complex pow(Complex z, Complex exponent, std::optional<std::complex<double>> known);

}  // namespace nk::complex_math
