#pragma once

#include <optional>
#include <span>

#include "core/scalar_op.h"
#include "ops/value.h"

// On a few values, describing an operation and finding its kernel take longer than the work. So one
// scalar operation, cast, copy, fill, join or subscript on small row-major CPU arrays goes straight
// to its loop. Each gives what its kernel would, and leaves any call that must be refused to the
// general path.

namespace nk {

// A Value or an Array, by reference, since copying an Array is a good part of a small call.
struct ValueRef {
  // NOLINTBEGIN(google-explicit-constructor)
  ValueRef(const Value& value) : array(value.array()), scalar(value.scalar()) {}
  ValueRef(const Array& x) : array(&x) {}
  // NOLINTEND(google-explicit-constructor)

  const Array* array;
  const Scalar* scalar = nullptr;
};

// Operands have one shape and dtype, but one of two may be a single value. A unary operation passes
// its operand twice. `out` may be null.
bool takes_fast_path(ScalarOp op, ValueRef x1, ValueRef x2, const Array* out);
Array apply_fast_path(ScalarOp op, ValueRef x1, ValueRef x2, const Array* out);

// Each gives a new row-major array; nothing if the general path must make it.
std::optional<Array> cast_fast_path(const Array& x, DType dtype);
// Along the first axis.
std::optional<Array> concat_fast_path(std::span<const Array> arrays);
// x[index], for an array of integers, or a mask of the first axis.
std::optional<Array> index_fast_path(const Array& x, const Array& index);

// Whether it has made the assignment.
bool assign_fast_path(const Array& target, const Value& value);

}  // namespace nk
