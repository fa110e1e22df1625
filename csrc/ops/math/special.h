#pragma once

#include "ops/lowering/expression.h"

// NumPy's and scipy.special's functions of these names, on terms of float32 or float64.
namespace nk::special {

Term erfc(Term x);
Term ndtr(Term x);
Term erfinv(Term x);
Term gammaln(Term x);
Term logit(Term p);
Term i0(Term x);
Term sinc(Term x);

Term heaviside(Term x, Term at_zero);
Term logaddexp(Term x1, Term x2);
Term logaddexp2(Term x1, Term x2);

}  // namespace nk::special
