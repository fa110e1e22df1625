#pragma once

#include "core/scalar_op.h"
#include "ops/value.h"

// On a few values, describing an operation and finding its kernel take longer than the work. So one
// scalar operation on small row-major CPU arrays of one shape and dtype goes straight to its loop.

namespace nk {

// A unary operation passes its operand twice. One of two may be a Python number beside floats.
bool takes_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out);
Array apply_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out);

}  // namespace nk
