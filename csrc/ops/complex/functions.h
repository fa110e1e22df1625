#pragma once

#include "ops/lowering/expression.h"

namespace nk {

// What `apply` does with complex terms. It throws a TypeError if NumPy has no such function.
Term apply_to_complex(ScalarOp op, Term z);
Term apply_to_complex(ScalarOp op, Term z1, Term z2);

// z to a power, in as few steps as the exponent's value allows.
Term complex_power(Term z, const Scalar& exponent);

Array complex_exp2(const Array& z);
// Unlike re + 1j * im, this keeps infinities and the signs of zeros.
Array from_parts(const Value& re, const Value& im, const Out& out = {});

}  // namespace nk
