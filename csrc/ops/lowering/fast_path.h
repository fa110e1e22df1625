#pragma once

#include <optional>

#include "core/scalar_op.h"
#include "ops/value.h"

// On a few values, describing an operation and finding its kernel take longer than the work. So one
// scalar operation, cast, copy or fill on small row-major CPU arrays goes straight to its loop.
// Each gives what its kernel would, and leaves any call that must be refused to the general path.

namespace nk {

// Operands have one shape and dtype, but one of two may be a single value. A unary operation passes
// its operand twice.
bool takes_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out);
Array apply_fast_path(ScalarOp op, const Value& x1, const Value& x2, const Out& out);

// A new row-major array; nothing if the general path must make it.
std::optional<Array> cast_fast_path(const Array& x, DType dtype);
// Whether it has made the assignment.
bool assign_fast_path(const Array& target, const Value& value);

}  // namespace nk
